// The driver's functions that saving a launch needs.
#pragma once
#include "host/observer/libraries.h"

#include <cuda.h>

// clang-format off
#define SAVING_FUNCTIONS(X) \
  X(cuGetErrorName) X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuDeviceGetName) X(cuCtxRecordEvent) \
  X(cuEventCreate) X(cuEventQuery) X(cuEventDestroy) X(cuStreamIsCapturing) \
  X(cuKernelGetFunction) X(cuLibraryGetModule) X(cuFuncGetModule) X(cuFuncLoad) X(cuFuncGetParamInfo) \
  X(cuFuncGetAttribute) X(cuModuleGetGlobal) X(cuPointerGetAttributes) X(cuMemGetAddressRange) \
  X(cuMemRetainAllocationHandle) X(cuMemRelease) X(cuMemHostAlloc) X(cuMemFreeHost) X(cuMemcpy) X(cuMemcpy3D) \
  X(cuTexObjectGetResourceDesc) X(cuTexObjectGetTextureDesc) X(cuArray3DGetDescriptor)
// clang-format on

typedef struct {
  SAVING_FUNCTIONS(LIBRARY_FIELD)
} SavingDriver;

extern SavingDriver cuda;

// Can be repeated, on any thread.
bool cuda_open(void);
bool cuda_checked(CUresult status, const char *call);
const char *cuda_error_name(CUresult status);
#define CUDA(function, ...) cuda_checked(cuda.function(__VA_ARGS__), #function)

// A launch's handle may be a CUkernel. Loads the module, if that has been put off.
bool cuda_resolve(CUfunction handle, CUfunction *function, CUmodule *module);
