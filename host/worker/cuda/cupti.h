// CUPTI, opened on first use. Tracing and counters load their own lists of functions, since the second is
// newer.
#pragma once
#include "host/worker/cuda/driver.h"

#include <cupti_callbacks.h>

bool cupti_load(const char *const *symbols, size_t count, void *functions);
// Loads them too. NULL on failure. The callback is that of the outermost attach.
CUpti_SubscriberHandle cupti_attach(const char *const *symbols, size_t count, void *functions,
                                    CUpti_CallbackFunc callback);
// With the device idle. While attached, even unused, CUPTI slows every launch. Unless `ok`, it keeps the
// failure.
bool cupti_detach(bool ok);
bool cupti_checked(CUptiResult status, const char *call);

// Most of its functions take one struct, which begins with its own size.
#define PARAMETERS(TYPE, ...) ((TYPE){.structSize = TYPE##_STRUCT_SIZE, __VA_ARGS__})
// For a struct of functions called `api`.
#define CUPTI(function, ...) cupti_checked(api.function(__VA_ARGS__), #function)
