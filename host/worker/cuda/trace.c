#include "host/worker/cuda/trace.h"

#include "host/worker/cuda/cupti.h"
#include "host/worker/tracing.h"

#include <cupti_activity.h>
#include <cupti_driver_cbid.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
#define FUNCTIONS(X) \
  X(cuptiEnableCallback) X(cuptiActivityRegisterCallbacks) X(cuptiActivityEnable) \
  X(cuptiActivityDisable) X(cuptiActivityFlushAll) X(cuptiActivityGetNextRecord) X(cuptiActivityGetNumDroppedRecords)
// clang-format on

static struct { FUNCTIONS(LIBRARY_FIELD) } api;

static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                           CUPTI_ACTIVITY_KIND_MEMSET};
static const CUpti_CallbackId calls[] = {
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx,
    CUPTI_DRIVER_TRACE_CBID_cuMemcpyAsync,     CUPTI_DRIVER_TRACE_CBID_cuMemsetD8Async,
    CUPTI_DRIVER_TRACE_CBID_cuMemsetD16Async,  CUPTI_DRIVER_TRACE_CBID_cuMemsetD32Async,
    CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch,     CUPTI_DRIVER_TRACE_CBID_cuCtxSetCurrent,
    CUPTI_DRIVER_TRACE_CBID_cuMemcpy3DAsync_v2};

// A driver call, by CUPTI's number for it, and the operations that it was made for.
typedef struct {
  uint32_t correlation, first, count;
  uint32_t last_correlation; // of a host function, which stands for all calls up to that one; or 0
  Site site;
} Call;

typedef struct {
  TraceRecord record;
  const char *symbol; // CUPTI's
  uint32_t correlation;
  uint64_t node; // in its graph
} Activity;

static CUpti_SubscriberHandle subscriber;
static Bytes operations, made_calls; // of TraceRecord, and of Call
static Call announced;
// The lock is of the next two: CUPTI delivers on a thread of its own.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Bytes activities;
static size_t dropped;

void trace_announce_graph(Work work) {
  if (!subscriber) return;
  announced = (Call){.first = COUNT_IN(TraceRecord, &operations)};
  FOR_EACH_REQUEST(request, work) {
    if (!is_operation(request) || request->site.file == UNTRACED.file) continue;
    *(TraceRecord *)bytes_extend(&operations, sizeof(TraceRecord)) = trace_record_of(request);
    announced.count++;
  }
}

void trace_announce(const Request *work) { trace_announce_graph((Work){work, request_after(work)}); }

bool trace_is_on(void) { return subscriber != NULL; }

static uint32_t before_host_call;

void trace_begin_host_call(void) { before_host_call = announced.correlation; }

void trace_end_host_call(Site site) {
  Call call = {.correlation = before_host_call, .last_correlation = announced.correlation, .site = site};
  if (subscriber) bytes_append(&made_calls, &call, sizeof call);
}

static void note_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
  (void)unused, (void)domain, (void)id;
  announced.correlation = ((const CUpti_CallbackData *)data)->correlationId;
  if (announced.count) bytes_append(&made_calls, &announced, sizeof announced);
  announced.count = 0;
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records) {
  *buffer = must(malloc(*size = 4 << 20));
  *most_records = 0;
}

#define ACTIVITY_OF(from, KIND)                                                                              \
  (Activity) {                                                                                               \
    {(int64_t)(from)->start, (int64_t)(from)->end, .kind = (KIND), .stream = (from)->streamId}, NULL,        \
        (from)->correlationId, (from)->graphNodeId                                                           \
  }

static Activity with_bytes(Activity activity, uint64_t bytes) {
  activity.record.bytes = bytes;
  return activity;
}

// Later versions of these structs only add fields.
static Activity read_activity(const CUpti_Activity *record) {
  if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
    return with_bytes(ACTIVITY_OF((const CUpti_ActivityMemcpy5 *)record, REQUEST_COPY),
                      ((const CUpti_ActivityMemcpy5 *)record)->bytes);
  if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
    return with_bytes(ACTIVITY_OF((const CUpti_ActivityMemset4 *)record, REQUEST_FILL),
                      ((const CUpti_ActivityMemset4 *)record)->bytes);
  const CUpti_ActivityKernel9 *kernel = (const CUpti_ActivityKernel9 *)record;
  Activity activity = ACTIVITY_OF(kernel, REQUEST_LAUNCH);
  activity.symbol = kernel->name;
  activity.record.registers = kernel->registersPerThread;
  activity.record.shared = kernel->staticSharedMemory + kernel->dynamicSharedMemory;
  memcpy(activity.record.grid, (int32_t[]){kernel->gridX, kernel->gridY, kernel->gridZ},
         sizeof activity.record.grid);
  memcpy(activity.record.block, (int32_t[]){kernel->blockX, kernel->blockY, kernel->blockZ},
         sizeof activity.record.block);
  return activity;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used) {
  (void)size;
  size_t lost = 0;
  pthread_mutex_lock(&lock);
  for (CUpti_Activity *record = NULL; api.cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;)
    *(Activity *)bytes_extend(&activities, sizeof(Activity)) = read_activity(record);
  dropped += api.cuptiActivityGetNumDroppedRecords(context, stream, &lost) == CUPTI_SUCCESS ? lost : 0;
  pthread_mutex_unlock(&lock);
  free(buffer);
}

static void forget_records(void) {
  bytes_free(&activities);
  bytes_free(&operations);
  bytes_free(&made_calls);
  dropped = 0;
}

static bool enable_all(bool on) {
  bool ok = true;
  for (size_t i = 0; ok && i < COUNT_OF(calls); i++)
    ok = CUPTI(cuptiEnableCallback, on, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, calls[i]);
  for (size_t i = 0; ok && i < COUNT_OF(kinds); i++)
    ok = on ? CUPTI(cuptiActivityEnable, kinds[i]) : CUPTI(cuptiActivityDisable, kinds[i]);
  return ok;
}

static bool start(void) {
  static const char *const symbols[] = {FUNCTIONS(LIBRARY_SYMBOL)};
  if (!(subscriber = cupti_attach(symbols, COUNT_OF(symbols), &api, note_call))) return false;
  if (CUPTI(cuptiActivityRegisterCallbacks, give_buffer, take_buffer) && enable_all(true)) return true;
  subscriber = NULL;
  return cupti_detach(false);
}

static bool stop(void) {
  bool ok = cupti_detach(enable_all(false) && CUPTI(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  subscriber = NULL;
  forget_records(); // their names were CUPTI's
  return ok;
}

bool trace_enable(bool on) { return on == (subscriber != NULL) || (on ? start() : stop()); }

static int by_call_and_node(const void *left, const void *right) {
  const Activity *a = left, *b = right;
  if (a->correlation != b->correlation) return a->correlation < b->correlation ? -1 : 1;
  return (a->node > b->node) - (a->node < b->node);
}

// The driver may split one copy into several, and may do a graph's copies and fills with kernels of its own.
static void match_call(const Call *call, const Activity *first, const Activity *end, Bytes *records) {
  const TraceRecord *asked = (const TraceRecord *)operations.data + call->first;
  size_t matched = 0;
  for (const Activity *activity = first; activity < end && matched < call->count; matched++) {
    TraceRecord record = asked[matched].kind == REQUEST_LAUNCH ? activity->record : asked[matched];
    if (record.kind == REQUEST_LAUNCH) record.name = trace_name(activity->symbol);
    record.site = asked[matched].site;
    record.stream = activity->record.stream;
    record.start = INT64_MAX;
    for (uint64_t node = activity->node; activity < end && activity->node == node; activity++) {
      if (activity->record.start < record.start) record.start = activity->record.start;
      if (activity->record.end > record.end) record.end = activity->record.end;
    }
    if (record.start > 0)
      bytes_append(records, &record, sizeof record); // 0 if the GPU had no room to note it
  }
}

static void match_host_call(const Call *call, const Activity *first, const Activity *end, Bytes *records) {
  for (const Activity *activity = first; activity < end; activity++) {
    TraceRecord record = activity->record;
    const char *other = record.kind == REQUEST_COPY ? "copy" : "fill";
    record.name = trace_name(record.kind == REQUEST_LAUNCH ? activity->symbol : other);
    record.site = call->site;
    if (record.start > 0) bytes_append(records, &record, sizeof record);
  }
}

bool trace_take(Bytes *records) {
  if (!subscriber) return true;
  if (!CUPTI(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)) return false;
  pthread_mutex_lock(&lock);
  Activity *next = (Activity *)bytes_extend(&activities, 0) - COUNT_IN(Activity, &activities),
           *end = next + COUNT_IN(Activity, &activities);
  qsort(next, end - next, sizeof *next, by_call_and_node);
  size_t queued = COUNT_IN(TraceRecord, &operations);
  FOR_EACH_IN(Call, call, &made_calls) {
    while (next < end && next->correlation < call->correlation) next++;
    const Activity *first = next;
    uint32_t last = call->last_correlation ? call->last_correlation : call->correlation;
    while (next < end && next->correlation <= last) next++;
    if (call->last_correlation) queued += next - first;
    (call->last_correlation ? match_host_call : match_call)(call, first, next, records);
  }
  size_t kept = COUNT_IN(TraceRecord, records), lost = dropped;
  forget_records();
  pthread_mutex_unlock(&lock);
  return (kept == queued && !lost) ||
         fail(FAILURE_ERROR, "the profiler has records of only %zu of %zu operations; trace less at a time",
              kept, queued);
}
