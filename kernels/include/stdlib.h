#pragma once
#include <stddef.h>
#define RAND_MAX 2147483647
namespace std {
using ::abs;
using ::free;
using ::malloc;
} // namespace std
