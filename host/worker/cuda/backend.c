// The GPU as a backend: its properties, memory and modules.
#include "host/worker/cuda/backend.h"

#include "host/base/process.h"
#include "host/worker/cuda/descriptors.h"
#include "host/worker/cuda/habits.h"
#include "host/worker/cuda/sensors.h"
#include "host/worker/cuda/streams.h"
#include "host/worker/cuda/trace.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static CUdevice device;
static int max_shared, has_clusters, persisting_bytes;

static bool read_attributes(DeviceInfo *info) {
  int major, minor, l2, kilohertz, memory_kilohertz, bus_bits;
  const DeviceAttribute attributes[] = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &l2},
      {CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE, &persisting_bytes},
      {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, &kilohertz},
      {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, &memory_kilohertz},
      {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, &bus_bits},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &info->sms},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, &info->threads_per_sm},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &info->max_threads},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, &info->max_block[0]},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, &info->max_block[1]},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, &info->max_block[2]},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, &info->max_grid[0]},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, &info->max_grid[1]},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, &info->max_grid[2]},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &info->max_shared},
      {CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, &info->watchdog},
      {CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, &info->cooperative},
      {CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, &info->clusters},
  };
  if (!driver_read_attributes(device, attributes, COUNT_OF(attributes))) return false;
  if (!descriptors_read_limits(device, &info->descriptors)) return false;
  snprintf(info->arch, sizeof info->arch, "sm_%d%d", major, minor);
  snprintf(info->target, sizeof info->target, "%s", info->arch);
  info->l2 = l2;
  info->clock = kilohertz * 1e3;
  info->peak_bandwidth = 2 * memory_kilohertz * 1e3 * bus_bits / 8;
  info->has_guards = info->has_heap = true;
  info->wide_block = 256;
  info->wide_grid = 8 * info->sms * info->threads_per_sm / info->wide_block;
  info->tolerance = 0.01;
  info->resolution = 70e-9;
  max_shared = info->max_shared;
  has_clusters = info->clusters;
  return true;
}

// A driver that is too old to tell has its MPS server counted as a neighbour.
static bool is_under_mps(void) {
  int enabled = 0;
  CUresult status = driver.cuDeviceGetAttribute(&enabled, CU_DEVICE_ATTRIBUTE_MPS_ENABLED, device);
  return status == CUDA_SUCCESS && enabled;
}

static bool read_identity(DeviceInfo *info) {
  CUuuid uuid;
  size_t memory;
  if (!CU(cuDeviceGetName, info->name, sizeof info->name, device) || !CU(cuDeviceGetUuid, &uuid, device) ||
      !CU(cuDeviceTotalMem, &memory, device) || !CU(cuDriverGetVersion, &info->driver_version))
    return false;
  info->memory = memory;
  chosen.is_mig = info->is_mig = strstr(info->name, " MIG ") != NULL;
  chosen.under_mps = is_under_mps();
  char *end = stpcpy(info->uuid, chosen.is_mig ? "MIG" : "GPU"); // as nvidia-smi and NVML write it
  for (int i = 0; i < 16; i++)
    end += sprintf(end, i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-%02x" : "%02x",
                   (uint8_t)uuid.bytes[i]);
  return true;
}

static bool describe(int ordinal, DeviceInfo *info) {
  if (!driver_start() || !CU(cuDeviceGetCount, &info->count)) return false;
  if (ordinal >= info->count)
    return fail(FAILURE_FATAL, "there is no GPU %d: the driver sees %d, numbered from 0", ordinal,
                info->count);
  chosen = (ChosenGpu){.ordinal = ordinal, .uuid = info->uuid};
  return CU(cuDeviceGet, &device, ordinal) && read_identity(info) && read_attributes(info);
}

static bool open_context(void) {
  CUcontext context;
  if (CU(cuDevicePrimaryCtxRetain, &context, device) && CU(cuCtxSetCurrent, context) && streams_open())
    return true;
  return fail(FAILURE_FATAL, "cannot use the GPU: %s; nvidia-smi shows whether another process holds it",
              failure()->message);
}

static bool free_memory(uint64_t *bytes) {
  size_t available, total;
  if (!CU(cuMemGetInfo, &available, &total)) return false;
  *bytes = available;
  return true;
}

static bool allocate(size_t bytes, Address *address) { return CU(cuMemAlloc, (CUdeviceptr *)address, bytes); }

static bool release(Address address, size_t bytes) {
  (void)bytes;
  return CU(cuMemFree, address);
}

static size_t stack_limit; // as the script or the driver's default has it; launches raise the driver's own

static bool apply_limit(CUlimit which, const char *name, uint64_t *value) {
  size_t now;
  if (!CU(cuCtxGetLimit, &now, which)) return false;
  if (*value && *value != now && !CU(cuCtxSetLimit, which, *value)) {
    if (failure()->kind == FAILURE_FAULT) return false;
    return fail(FAILURE_ERROR, "cannot set the %s limit to %s: %s. %s", name, byte_size((double)*value).text,
                failure()->message,
                which == CU_LIMIT_STACK_SIZE
                    ? "Every thread that can be resident gets that much"
                    : "It must fit the memory, and be set before any kernel uses it");
  }
  if (!CU(cuCtxGetLimit, &now, which)) return false;
  *value = now;
  return true;
}

static bool set_limits(LimitValues *values) {
  if (!values->stack) values->stack = stack_limit;
  if (!apply_limit(CU_LIMIT_STACK_SIZE, "stack", &values->stack)) return false;
  stack_limit = values->stack;
  return apply_limit(CU_LIMIT_MALLOC_HEAP_SIZE, "heap", &values->heap) &&
         apply_limit(CU_LIMIT_PRINTF_FIFO_SIZE, "printf", &values->printf);
}

static bool shrink_stacks(uint64_t *freed_bytes) {
  size_t now;
  uint64_t before, after;
  if (!CU(cuCtxGetLimit, &now, CU_LIMIT_STACK_SIZE)) return false;
  if (now <= stack_limit) return true;
  if (!free_memory(&before) || !CU(cuCtxSetLimit, CU_LIMIT_STACK_SIZE, stack_limit) || !free_memory(&after))
    return false;
  if (after > before) *freed_bytes = after - before;
  return true;
}

// MIG and MPS set nothing aside, or not through this call.
static bool release_cache(void) {
  CUresult status = persisting_bytes ? driver.cuCtxResetPersistingL2Cache() : CUDA_SUCCESS;
  return status == CUDA_ERROR_NOT_SUPPORTED || driver_checked(status, "cuCtxResetPersistingL2Cache");
}

static bool unpin(void *memory) { return CU(cuMemHostUnregister, memory); }

static bool pin(void *memory, size_t bytes, Address *address) {
  if (!CU(cuMemHostRegister, memory, bytes, CU_MEMHOSTREGISTER_DEVICEMAP)) return false;
  return CU(cuMemHostGetDevicePointer, (CUdeviceptr *)address, memory, 0) ||
         AND_CLEAN_UP(false, unpin(memory));
}

static bool allocate_host(size_t bytes, void **memory, Address *address) {
  if (!CU(cuMemHostAlloc, memory, bytes, CU_MEMHOSTALLOC_DEVICEMAP)) return false;
  return CU(cuMemHostGetDevicePointer, (CUdeviceptr *)address, *memory, 0);
}

static bool release_host(void *memory) { return CU(cuMemFreeHost, memory); }

static bool load(const void *image, size_t size, void **module) {
  (void)size;
  return CU(cuModuleLoadData, (CUmodule *)module, image);
}

static bool unload(void *module) { return CU(cuModuleUnload, module); }

// Raising a kernel's limits costs a launch that stays below them nothing.
static bool find_function(void *module, const char *symbol, void **function, int *max_threads) {
  int fixed_shared;
  return CU(cuModuleGetFunction, (CUfunction *)function, module, symbol) &&
         CU(cuFuncGetAttribute, max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, *function) &&
         CU(cuFuncGetAttribute, &fixed_shared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, *function) &&
         CU(cuFuncSetAttribute, *function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
            max_shared - fixed_shared) &&
         (!has_clusters ||
          CU(cuFuncSetAttribute, *function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
}

static bool find_global(void *module, const char *symbol, Address *address, size_t *bytes) {
  CUresult status = driver.cuModuleGetGlobal((CUdeviceptr *)address, bytes, module, symbol);
  if (status == CUDA_ERROR_NOT_FOUND) *address = 0;
  return status == CUDA_ERROR_NOT_FOUND || driver_checked(status, "cuModuleGetGlobal");
}

static bool occupancy(void *function, const Shape *shape, int *blocks_per_sm) {
  int threads = (int)(shape->block[0] * shape->block[1] * shape->block[2]);
  return CU(cuOccupancyMaxActiveBlocksPerMultiprocessor, blocks_per_sm, function, threads, shape->shared);
}

static bool module_of(void *function, void **module) {
  return CU(cuFuncGetModule, (CUmodule *)module, function);
}

const Backend cuda_backend = {
    .name = "cuda",
    .describe = describe,
    .open = open_context,
    .free_memory = free_memory,
    .allocate = allocate,
    .release = release,
    .pin = pin,
    .unpin = unpin,
    .allocate_host = allocate_host,
    .release_host = release_host,
    .limit = set_limits,
    .shrink_stacks = shrink_stacks,
    .make_descriptor = descriptors_make,
    .drop_descriptor = descriptors_drop,
    .load = load,
    .unload = unload,
    .function = find_function,
    .global = find_global,
    .occupancy = occupancy,
    .create = streams_create,
    .destroy = streams_destroy,
    .submit = streams_submit,
    .sync = streams_sync,
    .elapsed = streams_elapsed,
    .trace = trace_enable,
    .take_trace = trace_take,
    .sensors = &(const Sensors){release_cache, counters_collect, profiler_withdraw, monitor_watch,
                                monitor_conditions, monitor_energy},
    .hosting = &(const Hosting){streams_admit_host_calls, module_of, habits_study},
    .replay = &(const Replay){graph_build, graph_launch, graph_destroy, gate_close, gate_open},
};
