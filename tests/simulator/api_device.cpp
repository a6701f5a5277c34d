// The driver's devices and contexts.
#include "api.hpp"
#include "host_clock.hpp"
#include "settings.hpp"

#include <cstdio>
#include <cstring>
#include <map>

static CUcontext current;
static std::map<CUlimit, size_t> limits = {
    {CU_LIMIT_STACK_SIZE, 1024}, {CU_LIMIT_MALLOC_HEAP_SIZE, 8 << 20}, {CU_LIMIT_PRINTF_FIFO_SIZE, 1 << 20}};

CUresult cuInit(unsigned) {
  host_clock::start();
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) { return give(version, settings().driver); }

CUresult cuGetErrorName(CUresult status, const char **name) {
  static char text[32];
  snprintf(text, sizeof text, "error %d", status);
  return give(name, text);
}

CUresult cuGetErrorString(CUresult, const char **text) { return give(text, "refused by the simulator"); }
CUresult cuDeviceGetCount(int *count) { return give(count, settings().gpus); }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { return give(device, ordinal); }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice) { return give(bytes, card::MEMORY); }

CUresult cuDeviceGetName(char *name, int room, CUdevice) {
  snprintf(name, room, "Simulated GPU%s", settings().mig ? " MIG 1g.10gb" : "");
  return CUDA_SUCCESS;
}

// The card's, even on a slice of it.
extern "C" CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
  memset(uuid->bytes, 0xca, sizeof uuid->bytes);
  return give(&uuid->bytes[15], device);
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
  const CUresult status = cuDeviceGetUuid(uuid, device);
  if (settings().mig) uuid->bytes[0] = 0x51;
  return status;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice) {
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return give(value, settings().arch / 10);
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return give(value, settings().arch % 10);
  case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return give(value, card::L2);
  case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: return give(value, card::NOMINAL_CLOCK / 1e3);
  case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: return give(value, 2619000);
  case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: return give(value, 5120);
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return give(value, settings().mig ? 16 : 132);
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return give(value, 2048);
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
  case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
  case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return give(value, 1024);
  case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return give(value, 64);
  case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return give(value, INT32_MAX);
  case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
  case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return give(value, 65535);
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return give(value, 227 << 10);
  case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH: return give(value, 1);
  case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH: return give(value, settings().arch >= 90);
  case CU_DEVICE_ATTRIBUTE_MPS_ENABLED: return give(value, settings().mps != 0);
  case CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT: return give(value, 512);
  case CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT: return give(value, 32);
  case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH: return give(value, 1 << 28);
  case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH: return give(value, 2097120);
  case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT: return give(value, 65000);
  case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH:
  case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH:
  case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH:
  case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH: return give(value, 131072);
  case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT:
  case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT: return give(value, 65536);
  case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH: return give(value, 32768);
  case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH:
  case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT:
  case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH:
  case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH:
  case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT:
  case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH: return give(value, 16384);
  default: return give(value, 0);
  }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  if (device == settings().taken_gpu) return CUDA_ERROR_DEVICE_UNAVAILABLE;
  return give(context, reinterpret_cast<CUcontext>(&current));
}

CUresult cuCtxSetCurrent(CUcontext context) { return give(&current, context); }
CUresult cuCtxGetCurrent(CUcontext *context) { return give(context, current); }
CUresult cuCtxGetId(CUcontext, unsigned long long *id) { return give(id, 1); }
CUresult cuFuncGetModule(CUmodule *, CUfunction) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuCtxGetLimit(size_t *value, CUlimit limit) { return give(value, limits[limit]); }
CUresult cuCtxSetLimit(CUlimit limit, size_t value) { return give(&limits[limit], value); }

// Cards before Ampere have no persisting lines.
CUresult cuCtxResetPersistingL2Cache() {
  return settings().arch >= 80 ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}
