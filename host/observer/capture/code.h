// The cubins that the program has loaded and that hold a wanted kernel.
#pragma once
#include "host/base/bytes.h"
#include "host/observer/capture/driver.h"

#include <cupti_callbacks.h>

void code_notice_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource);
// After each call to the driver, which may have loaded a module.
void code_notice_exit(CUpti_CallbackId id, const CUpti_CallbackData *call);
// Appends the cubin of the module, which has that kernel.
bool code_find(CUmodule module, const char *symbol, Bytes *cubin);

// Appends a pointer to the name of each __device__ and __constant__ variable, in the cubin.
void code_list_variables(const Bytes *cubin, Bytes *names);
