// What the observer needs of the driver to capture a launch of tests/capture/plain.cu. The module is the
// cubin that SIMULATED_CUBIN names, and is loaded on first use.
#include "cupti.hpp"

#include <cstring>
#include <fstream>
#include <sstream>
#include <vector>

#define DRIVER(name, call, ...)                                                                              \
  (CUresult) observed(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name, #name, call, __VA_ARGS__)

namespace {
struct Kernel {
  std::vector<size_t> sizes;
  void (*run)(void **arguments);
} twice = {{4, 8, 8},
           [](void **given) {
             for (int i = 0; i < *(int *)given[0]; i++)
               (*(float **)given[2])[i] = 2 * (*(float **)given[1])[i];
           }},
  increment = {{8, 8}, [](void **given) { (*(int **)given[0])[*(long long *)given[1]]++; }};

bool is_loaded;

void load_module() {
  if (is_loaded) return;
  is_loaded = true;
  std::ostringstream cubin;
  cubin << std::ifstream(getenv("SIMULATED_CUBIN"), std::ios::binary).rdbuf();
  report_module(cubin.str());
}
} // namespace

bool is_capturing() { return getenv("SIMULATED_CUBIN"); }

void report_allocation(void *start, size_t bytes) {
  cuMemAlloc_v2_params call = {(CUdeviceptr *)&start, bytes};
  if (is_capturing()) DRIVER(cuMemAlloc_v2, &call, [] { return 0; });
}

void run_through_driver(const cudaLaunchKernel_v7000_params &given, const char *name) {
  Kernel *kernel = strstr(name, "twice") ? &twice : &increment;
  dim3 grid = given.gridDim, block = given.blockDim;
  cuLaunchKernel_params call = {
      (CUfunction)kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, 0, nullptr, given.args, nullptr};
  DRIVER(
      cuLaunchKernel, &call, [&] { return load_module(), kernel->run(given.args), 0; }, name);
}

CUresult cuFuncGetModule(CUmodule *module, CUfunction) {
  *module = (CUmodule)&is_loaded;
  return is_loaded ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
  load_module();
  return *function = (CUfunction)kernel, CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t i, size_t *offset, size_t *size) {
  const std::vector<size_t> &sizes = ((Kernel *)function)->sizes;
  if (i >= sizes.size()) return CUDA_ERROR_INVALID_VALUE;
  return *offset = 8 * i, *size = sizes[i], CUDA_SUCCESS;
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return DRIVER(cuMemcpy, nullptr, [=] {
    report_copy(cudaMemcpyDeviceToHost, bytes);
    return !memcpy((void *)to, (void *)from, bytes);
  });
}

CUresult cuMemHostAlloc(void **memory, size_t bytes, unsigned) {
  return *memory = malloc(bytes), CUDA_SUCCESS;
}
CUresult cuMemFreeHost(void *memory) { return free(memory), CUDA_SUCCESS; }
CUresult cuCtxGetDevice(CUdevice *device) { return *device = 0, CUDA_SUCCESS; }
CUresult cuCtxGetCurrent(CUcontext *context) { return *context = nullptr, CUDA_SUCCESS; }
CUresult cuEventCreate(CUevent *event, unsigned) { return *event = nullptr, CUDA_SUCCESS; }
CUresult cuCtxRecordEvent(CUcontext, CUevent) { return CUDA_SUCCESS; }
CUresult cuEventQuery(CUevent) { return CUDA_SUCCESS; }
CUresult cuEventDestroy(CUevent) { return CUDA_SUCCESS; }
CUresult cuFuncLoad(CUfunction) { return CUDA_SUCCESS; }

#define UNSUPPORTED(name, ...)                                                                               \
  CUresult name(__VA_ARGS__) { return CUDA_ERROR_NOT_SUPPORTED; }

UNSUPPORTED(cuStreamIsCapturing, CUstream, CUstreamCaptureStatus *)
UNSUPPORTED(cuLibraryGetModule, CUmodule *, CUlibrary)
UNSUPPORTED(cuFuncGetAttribute, int *, CUfunction_attribute, CUfunction)
UNSUPPORTED(cuModuleGetGlobal, CUdeviceptr *, size_t *, CUmodule, const char *)
UNSUPPORTED(cuMemRetainAllocationHandle, CUmemGenericAllocationHandle *, void *)
UNSUPPORTED(cuMemRelease, CUmemGenericAllocationHandle)
UNSUPPORTED(cuMemcpy3D, const CUDA_MEMCPY3D *)
UNSUPPORTED(cuTexObjectGetResourceDesc, CUDA_RESOURCE_DESC *, CUtexObject)
UNSUPPORTED(cuTexObjectGetTextureDesc, CUDA_TEXTURE_DESC *, CUtexObject)
UNSUPPORTED(cuArray3DGetDescriptor, CUDA_ARRAY3D_DESCRIPTOR *, CUarray)
