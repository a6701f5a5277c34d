#include "cupti.hpp"

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <unistd.h>

namespace {
constexpr size_t MEMORY = 80ull << 30;
std::map<uintptr_t, size_t> allocations;
std::atomic<bool> is_doomed, has_faulted; // a fault shows only at the next wait
thread_local int last_error;
thread_local struct {
  dim3 grid, block;
  size_t shared;
} configured;

std::map<const void *, const char *> &kernels() {
  static std::map<const void *, const char *> registered;
  return registered;
}

std::pair<uintptr_t, size_t> allocation_of(const void *pointer) {
  for (auto each : allocations)
    if ((uintptr_t)pointer - each.first < each.second) return each;
  return {};
}

bool holds(const void *pointer, size_t bytes) {
  auto [start, size] = allocation_of(pointer);
  return (uintptr_t)pointer + bytes <= start + size;
}

int with_context(const std::function<int()> &work) {
  static std::once_flag once;
  std::call_once(
      once, observed, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRetain,
      "cuDevicePrimaryCtxRetain", nullptr, [] { return usleep(30000); }, nullptr);
  int result = has_faulted ? cudaErrorIllegalAddress : work();
  if (result && result != cudaErrorNotReady) last_error = result;
  return result;
}

int wait_for_kernels() { return (has_faulted = is_doomed.load()) ? cudaErrorIllegalAddress : 0; }

// A kernel called "second" faults if its first argument is null.
int launch(const cudaLaunchKernel_v7000_params &call, const char *name) {
  dim3 grid = call.gridDim, block = call.blockDim;
  if (getenv("SIMULATED_OTHER_GPU")) return cudaErrorNoKernelImageForDevice;
  if (!grid.x || grid.y > 65535 || block.x * block.y * block.z > 1024 || call.sharedMem > 48 << 10) return 1;
  if (strstr(name, "second") && !*(void **)call.args[0]) is_doomed = true;
  if (is_capturing()) run_through_driver(call, name);
  report_kernel(name, grid, block, !is_doomed);
  return 0;
}
} // namespace

#define RUNTIME(name, version, arguments, ...)                                                               \
  observed(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##name##_##version, #name, arguments,       \
           [&] { return with_context([&]() -> int __VA_ARGS__); })

extern "C" {
cudaError_t cudaMalloc(void **pointer, size_t size) {
  cudaMalloc_v3020_params call = {pointer, size};
  return RUNTIME(cudaMalloc, v3020, &call, {
    if (size > MEMORY) return cudaErrorMemoryAllocation;
    *pointer = malloc(size);
    allocations[(uintptr_t)*pointer] = size;
    report_allocation(*pointer, size);
    return 0;
  });
}

cudaError_t cudaFree(void *pointer) {
  return RUNTIME(cudaFree, v3020, &pointer, { return !allocations.erase((uintptr_t)pointer); });
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t count, cudaMemcpyKind kind) {
  cudaMemcpy_v3020_params call = {to, from, count, kind};
  return RUNTIME(cudaMemcpy, v3020, &call, {
    if (int fault = wait_for_kernels()) return fault;
    if (!holds(kind == cudaMemcpyHostToDevice ? to : from, count)) return 1;
    report_copy(kind, count);
    if (is_capturing()) memcpy(to, from, count);
    return 0;
  });
}

cudaError_t cudaMemset(void *to, int byte, size_t count) {
  return RUNTIME(cudaMemset, v3020, nullptr, { return !memset(to, byte, count); });
}

cudaError_t cudaSetDevice(int device) {
  return RUNTIME(cudaSetDevice, v3020, &device, { return device ? cudaErrorInvalidDevice : 0; });
}

cudaError_t cudaDeviceSynchronize() {
  return RUNTIME(cudaDeviceSynchronize, v3020, nullptr, {
    if (getenv("SIMULATED_HANG")) puts("ready"), fflush(stdout), sleep(20);
    return wait_for_kernels();
  });
}

cudaError_t cudaStreamQuery(cudaStream_t) {
  static int polls;
  return RUNTIME(cudaStreamQuery, v3020, nullptr, { return polls++ < 3 ? cudaErrorNotReady : 0; });
}

cudaError_t cudaGetLastError() {
  return RUNTIME(cudaGetLastError, v3020, nullptr, { return last_error; });
}

cudaError_t cudaGetDevice(int *device) {
  return RUNTIME(cudaGetDevice, v3020, &device, { return !device; });
}

const char *cudaGetErrorString(cudaError_t error) { return error ? "an error" : "no error"; }

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
                             cudaStream_t) {
  cudaLaunchKernel_v7000_params call = {kernel, grid, block, arguments, shared, nullptr};
  const char *name = kernels().at(kernel);
  return observed(
      CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, "cudaLaunchKernel", &call,
      [&] { return with_context([&] { return launch(call, name); }); },
      getenv("SIMULATED_OTHER_GPU") ? nullptr : name);
}

// What nvcc's stubs call.
void **__cudaRegisterFatBinary(void *code) { return (void **)code; }
void __cudaRegisterFatBinaryEnd(void **) {}
void __cudaUnregisterFatBinary(void **) {}
char __cudaInitModule(void **) { return 1; }
void __cudaRegisterFunction(void **, const char *function, char *name) { kernels()[function] = name; }

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared) {
  configured = {grid, block, shared};
  return 0;
}

int __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared) {
  *grid = configured.grid, *block = configured.block, *shared = configured.shared;
  return 0;
}

int __cudaGetKernel(const void **kernel, const void *function) { return !(*kernel = function); }

int __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared, nullptr);
}

// What the observer asks of the driver.
CUresult cuInit(unsigned) { return getenv("SIMULATED_NO_GPU") ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS; }
CUresult cuGetErrorName(CUresult, const char **) { return CUDA_ERROR_INVALID_VALUE; }
CUresult cuGetErrorString(CUresult, const char **) { return CUDA_ERROR_INVALID_VALUE; }
CUresult cuDeviceGetCount(int *count) { return *count = 1, CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice *device, int number) { return *device = number, CUDA_SUCCESS; }
CUresult cuDeviceGetName(char *name, int, CUdevice) { return strcpy(name, "Simulated GPU"), CUDA_SUCCESS; }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice) { return *bytes = MEMORY, CUDA_SUCCESS; }
CUresult cuMemGetInfo(size_t *free, size_t *total) { return *free = *total = MEMORY, CUDA_SUCCESS; }

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute name, CUdevice) {
  *value = std::map<int, int>{{CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
                              {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132},
                              {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
                              {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 232448}}[name];
  return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr *start, size_t *size, CUdeviceptr pointer) {
  std::tie(*start, *size) = allocation_of((void *)pointer);
  return *size ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *asked, void **answers,
                                CUdeviceptr pointer) {
  auto [start, size] = allocation_of((void *)pointer);
  for (unsigned i = 0; size && i < count; i++) {
    if (asked[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) *(unsigned *)answers[i] = CU_MEMORYTYPE_DEVICE;
    if (asked[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR) *(CUdeviceptr *)answers[i] = start;
    if (asked[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE) *(size_t *)answers[i] = size;
  }
  return CUDA_SUCCESS;
}
}
