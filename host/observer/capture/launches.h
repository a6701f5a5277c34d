// The driver's calls as CUPTI shows them, and what the program's launches ask for.
#pragma once
#include "host/base/bytes.h"
#include "host/capture/format.h"
#include "host/observer/capture/driver.h"

#include <cupti.h>

#define CALL(name) CUPTI_DRIVER_TRACE_CBID_##name
// The form of a call that ends in _ptsz has the same parameters.
#define PARAMETERS(name, call) ((const name##_params *)(call)->functionParams)

static inline CUresult call_result(const CUpti_CallbackData *call) {
  return call->functionReturnValue ? *(CUresult *)call->functionReturnValue : CUDA_ERROR_UNKNOWN;
}
static inline bool call_succeeded(const CUpti_CallbackData *call) {
  return call_result(call) == CUDA_SUCCESS;
}

typedef struct {
  CUfunction handle;
  CUlaunchConfig config;
  bool is_cooperative;
  void **arguments, **extra;
} ProgramLaunch;

// False if the call is no launch.
bool launch_read(CUpti_CallbackId id, const CUpti_CallbackData *call, ProgramLaunch *launch);
// Sets the shape and the attributes.
bool launch_describe(const ProgramLaunch *launch, CUfunction function, SavedLaunch *saved);
// Appends each parameter's size, as a uint32_t, and its argument.
bool launch_copy_arguments(const ProgramLaunch *launch, CUfunction function, Bytes *sizes, Bytes *arguments);
