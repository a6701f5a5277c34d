// The CUDA driver, opened at run time.
#pragma once
#include "host/base/failure.h"
#include "host/base/toolkit.h"

#include <cuda.h>

// CUDA 13's header names a version of this that CUDA 12 drivers before 12.8 lack. The first has the same
// type.
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent stop);

// CUDA 12's header names the first version, which on a MIG slice gives the whole card's UUID.
#undef cuDeviceGetUuid
#define cuDeviceGetUuid cuDeviceGetUuid_v2

// clang-format off
#define DRIVER_FUNCTIONS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString) \
  X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute) X(cuDeviceGetUuid) \
  X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) X(cuCtxSetCurrent) X(cuCtxGetCurrent) X(cuCtxSynchronize) \
  X(cuCtxGetId) X(cuFuncGetModule) X(cuStreamGetFlags) X(cuGraphGetNodes) \
  X(cuCtxGetLimit) X(cuCtxSetLimit) X(cuCtxResetPersistingL2Cache) \
  X(cuMemGetInfo) X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemHostRegister) X(cuMemHostUnregister) \
  X(cuMemFreeHost) \
  X(cuMemHostGetDevicePointer) X(cuMemcpyAsync) X(cuMemsetD8Async) X(cuMemsetD16Async) X(cuMemsetD32Async) \
  X(cuArray3DCreate) X(cuArrayDestroy) X(cuMemcpy3DAsync) X(cuTexObjectCreate) X(cuTexObjectDestroy) \
  X(cuSurfObjectCreate) X(cuSurfObjectDestroy) X(cuTensorMapEncodeTiled) \
  X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuModuleGetGlobal) \
  X(cuFuncGetAttribute) X(cuFuncSetAttribute) X(cuOccupancyMaxActiveBlocksPerMultiprocessor) \
  X(cuLaunchKernel) X(cuLaunchKernelEx) \
  X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuStreamWaitValue32) \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventRecordWithFlags) X(cuEventSynchronize) \
  X(cuEventElapsedTime) X(cuStreamBeginCapture) X(cuStreamEndCapture) \
  X(cuGraphInstantiateWithFlags) X(cuGraphUpload) X(cuGraphLaunch) X(cuGraphDestroy) X(cuGraphExecDestroy)
// clang-format on

typedef struct {
  DRIVER_FUNCTIONS(LIBRARY_FIELD)
} Driver;

extern Driver driver;

// Loads and starts it, or fails with the cause and the remedy.
bool driver_start(void);
void driver_failed(CUresult status, const char *call);

typedef struct {
  CUdevice_attribute name;
  int *value;
} DeviceAttribute;
bool driver_read_attributes(CUdevice device, const DeviceAttribute *attributes, size_t count);

static inline bool driver_checked(CUresult status, const char *call) {
  return status == CUDA_SUCCESS || (driver_failed(status, call), false);
}

#define CU(function, ...) driver_checked(driver.function(__VA_ARGS__), #function)
