#include "host/observer/activities.h"

#include "host/base/bytes.h"
#include "host/observer/journal.h"
#include "host/observer/libraries.h"

#include <cupti_activity.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>

// clang-format off
#define FUNCTIONS(X) \
  X(cuptiActivitySetAttribute) X(cuptiActivityRegisterTimestampCallback) X(cuptiActivityRegisterCallbacks) \
  X(cuptiActivityEnable) X(cuptiActivityFlushAll) X(cuptiActivityGetNextRecord) X(cuptiActivityGetNumDroppedRecords)
// clang-format on

static struct { FUNCTIONS(LIBRARY_FIELD) } api;

// A buffer is delivered only once all its work is done, so a small one holds less back.
static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records) {
  *buffer = must(malloc(*size = 256 << 10));
  *most_records = 0;
}

#define WORK_OF(record)                                                                                      \
  ((GpuWork){(record)->start, (record)->end, (record)->correlationId, (record)->streamId})

static void record_kernel(const CUpti_ActivityKernel9 *kernel) {
  ShapeRecord shape = {
      .kernel = journal_text(kernel->name),
      .device = kernel->deviceId,
      .grid = {kernel->gridX, kernel->gridY, kernel->gridZ},
      .block = {kernel->blockX, kernel->blockY, kernel->blockZ},
      .shared = kernel->staticSharedMemory + kernel->dynamicSharedMemory,
      .registers = kernel->registersPerThread,
  };
  KernelRecord record = {WORK_OF(kernel), journal_define(RECORD_SHAPE, &shape, sizeof shape)};
  journal_add(RECORD_KERNEL, &record, sizeof record);
}

static CopyKind kind_of(CUpti_ActivityMemcpyKind kind) {
  switch (kind) {
  case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
  case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA: return COPY_TO_DEVICE;
  case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
  case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH: return COPY_TO_HOST;
  case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH: return COPY_ON_HOST;
  case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP: return COPY_TO_PEER;
  default: return COPY_ON_DEVICE;
  }
}

#define RECORD_COPY_OF(from, KIND, is_pageable)                                                              \
  journal_add(RECORD_COPY, &(CopyRecord){WORK_OF(from), (from)->bytes, (from)->deviceId, KIND, is_pageable}, \
              sizeof(CopyRecord))

static pthread_mutex_t own_lock = PTHREAD_MUTEX_INITIALIZER;
static void *own_calls; // a tree whose keys are their correlations

void activities_disown_copies(uint32_t correlation) {
  pthread_mutex_lock(&own_lock);
  must(tsearch((void *)(uintptr_t)correlation, &own_calls, compare_as_numbers));
  pthread_mutex_unlock(&own_lock);
}

static bool is_own(uint32_t correlation) {
  pthread_mutex_lock(&own_lock);
  bool is_found = tfind((void *)(uintptr_t)correlation, &own_calls, compare_as_numbers) != NULL;
  pthread_mutex_unlock(&own_lock);
  return is_found;
}

static void record_copy(const CUpti_ActivityMemcpy5 *copy) {
  if (is_own(copy->correlationId)) return;
  bool is_pageable = copy->srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
                     copy->dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
  RECORD_COPY_OF(copy, kind_of(copy->copyKind), is_pageable);
}

static void record_overhead(const CUpti_ActivityOverhead3 *overhead) {
  switch (overhead->overheadKind) {
  case CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER:
  case CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING:
  case CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING:
    journal_span(PHASE_MODULES, overhead->start, overhead->end);
    break;
  case CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION:
  case CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE:
    journal_span(PHASE_PROFILER, overhead->start, overhead->end);
    break;
  case CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL:
    journal_span(PHASE_WAITS, overhead->start, overhead->end);
    break;
  default: break; // on a thread of CUPTI's, which the program does not wait for
  }
}

// Later versions of these structs only add fields.
static void record_activity(const void *record) {
  switch (((const CUpti_Activity *)record)->kind) {
  case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: record_kernel(record); break;
  case CUPTI_ACTIVITY_KIND_MEMCPY: record_copy(record); break;
  case CUPTI_ACTIVITY_KIND_MEMCPY2:
    RECORD_COPY_OF((const CUpti_ActivityMemcpyPtoP4 *)record, COPY_TO_PEER, false);
    break;
  case CUPTI_ACTIVITY_KIND_MEMSET:
    RECORD_COPY_OF((const CUpti_ActivityMemset4 *)record, COPY_FILL, false);
    break;
  case CUPTI_ACTIVITY_KIND_OVERHEAD: record_overhead(record); break;
  default: break; // the program has asked for it
  }
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used) {
  (void)size;
  for (CUpti_Activity *record = NULL; api.cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;)
    record_activity(record);
  size_t dropped;
  if (api.cuptiActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS)
    __atomic_add_fetch(&journal_header()->dropped, dropped, __ATOMIC_RELAXED);
  free(buffer);
}

// A fault wipes the GPU's memory. Times that are kept in the host's outlast it, and so tell which kernel was
// running. A confidential GPU refuses this, and is profiled without.
static void keep_times_on_host(void) {
  uint8_t yes = true;
  size_t buffers = 1;
  if (api.cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED,
                                    &(size_t){sizeof yes}, &yes) != CUPTI_SUCCESS)
    journal_trouble("after a fault, the kernel that is named may have come before the one that caused it");
  else // pinning is slow, and further buffers are made when they are needed
    (void)api.cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_PRE_ALLOCATE_VALUE,
                                        &(size_t){sizeof buffers}, &buffers);
}

bool activities_start(void) {
  static const char *const symbols[] = {FUNCTIONS(LIBRARY_SYMBOL)};
  static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                             CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                             CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_OVERHEAD};
  if (!observer_open_cupti(symbols, COUNT_OF(symbols), &api)) return false;
  keep_times_on_host();
  if (!CUPTI(cuptiActivityRegisterTimestampCallback, journal_now)) return false;
  if (!CUPTI(cuptiActivityRegisterCallbacks, give_buffer, take_buffer)) return false;
  for (size_t i = 0; i < COUNT_OF(kinds); i++)
    if (!CUPTI(cuptiActivityEnable, kinds[i])) return false;
  return true;
}

// If it fails, the launches that are left without times say so.
void activities_flush(bool is_last) {
  (void)api.cuptiActivityFlushAll(is_last ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
}
