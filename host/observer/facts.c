#include "host/observer/facts.h"

#include "host/base/bytes.h"
#include "host/observer/journal.h"
#include "host/observer/libraries.h"

#include <cupti.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
#define FUNCTIONS(X) \
  X(cuInit) X(cuGetErrorName) X(cuGetErrorString) X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) \
  X(cuDeviceGetAttribute) X(cuDeviceTotalMem) X(cuPointerGetAttributes) X(cuMemGetInfo)
// clang-format on

static struct { FUNCTIONS(LIBRARY_FIELD) } api;
static bool is_open;

static void open_driver(void) {
  static const char *const symbols[] = {FUNCTIONS(LIBRARY_SYMBOL)};
  is_open = observer_open_driver(symbols, COUNT_OF(symbols), &api);
}

static bool has_driver(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_driver);
  return is_open;
}

int facts_start_result(void) { return has_driver() ? (int)api.cuInit(0) : 0; }

static int attribute_of(CUdevice device, CUdevice_attribute name) {
  int value;
  return api.cuDeviceGetAttribute(&value, name, device) == CUDA_SUCCESS ? value : 0;
}

static void record_device(int number) {
  CUdevice device;
  char name[256];
  size_t memory;
  if (api.cuDeviceGet(&device, number) != CUDA_SUCCESS) return;
  if (api.cuDeviceGetName(name, sizeof name, device) != CUDA_SUCCESS) return;
  if (api.cuDeviceTotalMem(&memory, device) != CUDA_SUCCESS) return;
  DeviceRecord record = {
      .number = number,
      .name = journal_text(name),
      .major = attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
      .minor = attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
      .sms = attribute_of(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .most_threads = attribute_of(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .most_shared = attribute_of(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
      .memory = memory,
  };
  journal_add(RECORD_DEVICE, &record, sizeof record);
}

void facts_record_devices(void) {
  int count;
  if (!has_driver() || api.cuDeviceGetCount(&count) != CUDA_SUCCESS) return;
  for (int number = 0; number < count; number++) record_device(number);
}

// Adds what kind of memory it points to, how far into its allocation, and that one's size.
static void add_pointer(Bytes *facts, const char *name, const void *pointer) {
  unsigned type = 0, is_managed = 0;
  CUdeviceptr address = (CUdeviceptr)pointer, start = 0;
  size_t size = 0;
  CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                 CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  void *answers[] = {&type, &is_managed, &start, &size};
  if (pointer && api.cuPointerGetAttributes(COUNT_OF(asked), asked, answers, address) != CUDA_SUCCESS) return;
  const char *kind = type == CU_MEMORYTYPE_DEVICE ? "device" : type ? "pinned" : "other";
  bytes_printf(facts, "%s=%s\n", name, !pointer ? "null" : is_managed ? "managed" : kind);
  if (type && size) bytes_printf(facts, "%1$s_offset=%2$llu\n%1$s_size=%3$zu\n", name, address - start, size);
}

static void add_shape(Bytes *facts, dim3 grid, dim3 block, size_t shared) {
  bytes_printf(facts, "grid=%ux%ux%u\nblock=%ux%ux%u\nshared=%zu\n", grid.x, grid.y, grid.z, block.x, block.y,
               block.z, shared);
}

static void add_runtime_launch(Bytes *facts, const void *arguments) {
  const cudaLaunchKernel_v7000_params *launch = arguments;
  add_shape(facts, launch->gridDim, launch->blockDim, launch->sharedMem);
}

static void add_configured_launch(Bytes *facts, const void *arguments) {
  const cudaLaunchConfig_t *launch = ((const cudaLaunchKernelExC_v11060_params *)arguments)->config;
  if (launch) add_shape(facts, launch->gridDim, launch->blockDim, launch->dynamicSmemBytes);
}

#define ADD_DRIVER_SHAPE(facts, from)                                                                        \
  add_shape(facts, (dim3){(from)->gridDimX, (from)->gridDimY, (from)->gridDimZ},                             \
            (dim3){(from)->blockDimX, (from)->blockDimY, (from)->blockDimZ}, (from)->sharedMemBytes)

static void add_driver_launch(Bytes *facts, const void *arguments) {
  ADD_DRIVER_SHAPE(facts, (const cuLaunchKernel_params *)arguments);
}

static void add_configured_driver_launch(Bytes *facts, const void *arguments) {
  const CUlaunchConfig *launch = ((const cuLaunchKernelEx_params *)arguments)->config;
  if (launch) ADD_DRIVER_SHAPE(facts, launch);
}

// The driver's copies begin with the same three arguments.
static void add_copy_ends(Bytes *facts, const void *arguments) {
  const cudaMemcpy_v3020_params *copy = arguments;
  add_pointer(facts, "to", copy->dst);
  add_pointer(facts, "from", copy->src);
  bytes_printf(facts, "bytes=%zu\n", copy->count);
}

static void add_copy(Bytes *facts, const void *arguments) {
  add_copy_ends(facts, arguments);
  bytes_printf(facts, "direction=%d\n", ((const cudaMemcpy_v3020_params *)arguments)->kind);
}

static void add_fill(Bytes *facts, const void *arguments) {
  const cudaMemset_v3020_params *fill = arguments;
  add_pointer(facts, "to", fill->devPtr);
  bytes_printf(facts, "bytes=%zu\n", fill->count);
}

static void add_allocation(Bytes *facts, const void *arguments) {
  size_t available, total;
  bytes_printf(facts, "bytes=%zu\n", ((const cudaMalloc_v3020_params *)arguments)->size);
  if (api.cuMemGetInfo(&available, &total) == CUDA_SUCCESS) bytes_printf(facts, "free=%zu\n", available);
}

static void add_release(Bytes *facts, const void *arguments) {
  add_pointer(facts, "pointer", ((const cudaFree_v3020_params *)arguments)->devPtr);
}

static void add_device(Bytes *facts, const void *arguments) {
  bytes_printf(facts, "device=%d\n", ((const cudaSetDevice_v3020_params *)arguments)->device);
}

// The functions of one row have their arguments alike, as far as they are read.
static void add_arguments(Bytes *facts, const CUpti_CallbackData *call) {
  static const struct {
    const char *names;
    void (*add)(Bytes *facts, const void *arguments);
  } readers[] = {
      {" cudaLaunchKernel cudaLaunchCooperativeKernel ", add_runtime_launch},
      {" cudaLaunchKernelExC ", add_configured_launch},
      {" cuLaunchKernel cuLaunchCooperativeKernel ", add_driver_launch},
      {" cuLaunchKernelEx ", add_configured_driver_launch},
      {" cudaMemcpy cudaMemcpyAsync ", add_copy},
      {" cuMemcpy cuMemcpyAsync cuMemcpyHtoD cuMemcpyHtoDAsync cuMemcpyDtoH cuMemcpyDtoHAsync cuMemcpyDtoD "
       "cuMemcpyDtoDAsync ",
       add_copy_ends},
      {" cudaMemset cudaMemsetAsync ", add_fill},
      {" cudaMalloc cudaMallocAsync cuMemAlloc cuMemAllocAsync ", add_allocation},
      {" cudaFree cudaFreeAsync cudaFreeHost cuMemFree cuMemFreeAsync cuMemFreeHost ", add_release},
      {" cudaSetDevice ", add_device},
  };
  char *word = text_printf(" %.*s ", (int)strcspn(call->functionName, "_"), call->functionName);
  for (size_t i = 0; i < COUNT_OF(readers); i++)
    if (strstr(readers[i].names, word)) readers[i].add(facts, call->functionParams);
  free(word);
}

static int compare_words(const void *left, const void *right) { return (left > right) - (left < right); }

static bool is_new(Definition site, int result) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static void *seen;
  const void *key = (const void *)((uintptr_t)site << 32 | (uint32_t)result);
  pthread_mutex_lock(&lock);
  bool is_first = !tfind(key, &seen, compare_words);
  if (is_first) must(tsearch(key, &seen, compare_words));
  pthread_mutex_unlock(&lock);
  return is_first;
}

void facts_record_failure(Definition site, int result, const CUpti_CallbackData *call) {
  if (!is_new(site, result) || !has_driver()) return;
  Bytes facts = {0};
  const char *text;
  if (api.cuGetErrorName(result, &text) == CUDA_SUCCESS) bytes_printf(&facts, "name=%s\n", text);
  if (api.cuGetErrorString(result, &text) == CUDA_SUCCESS) bytes_printf(&facts, "text=%s\n", text);
  if (call && call->functionParams) add_arguments(&facts, call);
  FactsRecord record = {site, result, journal_text(bytes_text(&facts))};
  journal_add(RECORD_FACTS, &record, sizeof record);
  bytes_free(&facts);
}
