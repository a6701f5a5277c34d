// CUPTI, opened on first use. Tracing and counters load their own lists of functions, since the second is
// newer.
#pragma once
#include "host/cuda/driver.h"

#include <cupti_result.h>

bool cupti_open(const char *const *symbols, size_t count, void *functions);
bool cupti_checked(CUptiResult status, const char *call);

// For a struct of functions called `api`.
#define CUPTI(function, ...) cupti_checked(api.function(__VA_ARGS__), #function)
