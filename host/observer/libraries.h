// NVIDIA's libraries inside the program. Both fill `functions` as library_open does.
#pragma once
#include "host/base/failure.h"
#include "host/base/toolkit.h"

#include <cupti_result.h>

// The CUPTI that the program has loaded, if it has; or else that of culua's toolkit.
bool observer_open_cupti(const char *const *symbols, size_t count, void *functions);
bool observer_open_driver(const char *const *symbols, size_t count, void *functions);

bool observer_checked(CUptiResult status, const char *call);
// For a struct of functions called `api`.
#define CUPTI(function, ...) observer_checked(api.function(__VA_ARGS__), #function)
