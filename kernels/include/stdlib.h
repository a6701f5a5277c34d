#pragma once
#include <stddef.h>
#define RAND_MAX 2147483647
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
namespace std {
using ::abs;
using ::free;
using ::malloc;
} // namespace std
