#include "host/worker/cuda/habits.h"

#include "host/worker/cuda/cupti.h"
#include "host/worker/cuda/streams.h"
#include "host/worker/cuda/trace.h"
#include "host/worker/host_functions.h"

#include <fnmatch.h>
#include <string.h>

#define FUNCTIONS(X) X(cuptiEnableDomain)

static struct { FUNCTIONS(LIBRARY_FIELD) } api;

// By the first pattern that a call's name matches. Any other may wait, or take long.
static const struct {
  const char *pattern;
  HostWay way;
  bool is_operation;
} calls[] = {
    {"cuLaunchKernel*", HOST_CAPTURED, true},
    {"cuLaunchCooperativeKernel*", HOST_CAPTURED, true},
    {"cuMemset*Async*", HOST_CAPTURED, true},
    {"cuMemcpyDtoDAsync*", HOST_CAPTURED, true},
    {"cuGraphLaunch*", HOST_QUEUED, true},
    {"cuMemAlloc*Async*", HOST_QUEUED, false},
    {"cuMemFreeAsync*", HOST_QUEUED, false},
    {"cuEventRecord*", HOST_CAPTURED, false},
    {"cuStreamWaitEvent*", HOST_QUEUED, false},
    {"cuMemGetInfo*", HOST_AWAITED, false},
    {"cu*Get*", HOST_CAPTURED, false},
    {"cu*SetAttribute*", HOST_CAPTURED, false},
    {"cu*Set*Config", HOST_CAPTURED, false},
    {"cuCtx*Current*", HOST_CAPTURED, false},
    {"cuOccupancy*", HOST_CAPTURED, false},
    {"cuTensorMap*", HOST_CAPTURED, false},
    {"cuStreamIsCapturing*", HOST_CAPTURED, false},
    {"cuThreadExchangeStreamCaptureMode", HOST_CAPTURED, false},
};

typedef struct {
  bool is_watching;
  HostWay way;
  size_t operations;
  bool has_loose_work; // on a stream that the default one does not wait for
} Seen;

static Seen seen;

// CUPTI gives a call's arguments as a struct. Its own header of those is C++.
typedef struct {
  CUfunction function;
  unsigned grid[3], block[3], shared;
  CUstream stream;
} LaunchArguments;

static bool launches_loosely(const CUpti_CallbackData *call) {
  CUstream stream = NULL;
  unsigned flags;
  if (strcmp(call->functionName, "cuLaunchKernel") == 0)
    stream = ((const LaunchArguments *)call->functionParams)->stream;
  if (strcmp(call->functionName, "cuLaunchKernelEx") == 0)
    stream = (*(const CUlaunchConfig *const *)call->functionParams)->hStream;
  return stream && driver.cuStreamGetFlags(stream, &flags) == CUDA_SUCCESS && flags & CU_STREAM_NON_BLOCKING;
}

static void note_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
  (void)unused, (void)domain, (void)id;
  const CUpti_CallbackData *call = data;
  if (!seen.is_watching || call->callbackSite != CUPTI_API_ENTER) return;
  const char *name = call->functionName;
  size_t i = 0;
  while (i < COUNT_OF(calls) && fnmatch(calls[i].pattern, name, 0) != 0) i++;
  HostWay way = i < COUNT_OF(calls) ? calls[i].way : HOST_AWAITED;
  if (way > seen.way) seen.way = way;
  seen.operations += i < COUNT_OF(calls) && calls[i].is_operation;
  if (strstr(name, "Synchronize") || strstr(name, "WaitEvent")) seen.has_loose_work = false;
  seen.has_loose_work |= launches_loosely(call);
}

static void set_ways(Work work, HostWay way, size_t operations) {
  FOR_EACH_REQUEST(request, work) {
    if (!is_host_call(request)) continue;
    host_function_of(request)->way = way;
    host_function_of(request)->operations = operations;
  }
}

// Adds to `operations` those that the request queues.
static bool watch(const Request *request, size_t *operations) {
  CUstream joined;
  if (!is_host_call(request)) {
    *operations += is_operation(request);
    return streams_submit(request);
  }
  if (!streams_join(&joined)) return false; // whose calls are not the function's
  seen = (Seen){.is_watching = true};
  bool ok = streams_submit(request);
  seen.is_watching = false;
  HostFunction *function = host_function_of(request);
  if (!seen.operations) seen.way = HOST_AWAITED; // so all its time is the host's
  if (seen.way > function->way) function->way = seen.way;
  if (seen.operations > function->operations) function->operations = seen.operations;
  *operations += seen.operations;
  if (!ok || !seen.has_loose_work) return ok;
  return fail(FAILURE_ERROR,
              "a host function leaves a kernel running on a non-blocking stream of its own, where no "
              "timer sees it end; launch it on the cudaStream_t that culua gives, or wait for it");
}

static bool watch_all(Work work, CUpti_SubscriberHandle subscriber, size_t *operations) {
  if (!CUPTI(cuptiEnableDomain, true, subscriber, CUPTI_CB_DOMAIN_DRIVER_API)) return false;
  set_ways(work, HOST_CAPTURED, 1);
  FOR_EACH_REQUEST(request, work) {
    if (!watch(request, operations)) return false;
  }
  return streams_sync(0);
}

// Work on the default stream is not captured, but runs at once.
static bool try_capture(Work work, size_t operations) {
  size_t nodes = 0;
  bool is_captured = graph_count_operations(work, &nodes);
  if (!is_captured && failure()->kind == FAILURE_FAULT) return false;
  if (is_captured && nodes == operations) return true;
  FOR_EACH_REQUEST(request, work) {
    if (is_host_call(request)) host_function_of(request)->way = HOST_QUEUED;
  }
  return true;
}

bool habits_study(Work work, bool (*prepare)(void *context), void *context) {
  static const char *const symbols[] = {FUNCTIONS(LIBRARY_SYMBOL)};
  size_t operations = 0;
  if (!prepare(context)) return false;
  // Nothing can be watched during a trace, under another profiler or without CUPTI.
  set_ways(work, HOST_AWAITED, 1);
  CUpti_SubscriberHandle subscriber =
      trace_is_on() ? NULL : cupti_attach(symbols, COUNT_OF(symbols), &api, note_call);
  if (!subscriber) return true;
  bool ok = watch_all(work, subscriber, &operations);
  if (!ok && failure()->kind == FAILURE_FAULT) return false;
  if (!cupti_detach(AND_CLEAN_UP(ok, streams_sync(0)))) return false;
  return host_way_of(work) != HOST_CAPTURED || (prepare(context) && try_capture(work, operations));
}
