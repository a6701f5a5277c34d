// Work on the default stream waits for all earlier work, and all later work waits for it, as on CUDA's legacy
// stream. That one cannot be captured into a graph, so the ordering is done here, with events.
// Once host functions are loaded, which may use the legacy stream, it is the default stream except in
// captures.
#include "host/worker/cuda/streams.h"

#include "host/worker/cuda/descriptors.h"
#include "host/worker/cuda/host_calls.h"
#include "host/worker/cuda/trace.h"
#include "host/worker/host_functions.h"

#include <stdlib.h>

typedef struct Stream {
  CUstream native;
  CUevent reached;
  uint64_t epoch; // of the default stream when this last waited for it
  bool is_ahead;  // has work that the default stream has not waited for
  struct Stream *next_ahead;
} Stream;

typedef struct {
  CUevent stamp, order; // a captured event cannot be timed, so graphs order their streams by the second
  uint64_t captured_in;
} Event;

static Stream main_stream = {.epoch = 1}, *ahead;
static CUstream capturable; // the default stream's own
static uint64_t marked_epoch;
static bool is_idle = true;
static struct {
  uint64_t number;
  bool active, stamps;
} capture;

static struct {
  CUevent mark;
  size_t requests; // in the graphs launched since the mark
  bool is_marked;
} pace;

static bool open_stream(Stream *stream) {
  return CU(cuStreamCreate, &stream->native, CU_STREAM_NON_BLOCKING) &&
         CU(cuEventCreate, &stream->reached, CU_EVENT_DISABLE_TIMING);
}

bool streams_open(void) {
  if (!open_stream(&main_stream)) return false;
  capturable = main_stream.native;
  return CU(cuEventCreate, &pace.mark, CU_EVENT_DISABLE_TIMING);
}

bool streams_admit_host_calls(void) {
  if (!main_stream.native) return true;
  if (!streams_sync(0) || !host_calls_open()) return false;
  main_stream.native = NULL;
  return true;
}

bool streams_join(CUstream *stream) {
  for (; ahead; ahead = ahead->next_ahead) {
    ahead->is_ahead = false;
    if (!CU(cuEventRecord, ahead->reached, ahead->native) ||
        !CU(cuStreamWaitEvent, main_stream.native, ahead->reached, 0))
      return false;
  }
  main_stream.epoch++;
  is_idle = false;
  *stream = main_stream.native;
  return true;
}

static bool enter(Handle handle, CUstream *native) {
  Stream *stream = (Stream *)(uintptr_t)handle;
  if (!stream) return streams_join(native);
  if (marked_epoch != main_stream.epoch && !CU(cuEventRecord, main_stream.reached, main_stream.native))
    return false;
  if (stream->epoch != main_stream.epoch && !CU(cuStreamWaitEvent, stream->native, main_stream.reached, 0))
    return false;
  stream->epoch = marked_epoch = main_stream.epoch;
  if (!stream->is_ahead) {
    stream->is_ahead = true;
    stream->next_ahead = ahead;
    ahead = stream;
  }
  is_idle = false;
  *native = stream->native;
  return true;
}

bool streams_create(ObjectKind kind, Handle *handle) {
  void *object = must(calloc(1, kind == OBJECT_STREAM ? sizeof(Stream) : sizeof(Event)));
  bool ok = kind == OBJECT_STREAM ? open_stream(object)
                                  : CU(cuEventCreate, &((Event *)object)->stamp, CU_EVENT_DEFAULT);
  if (!ok) free(object);
  *handle = ok ? (uintptr_t)object : 0;
  return ok;
}

bool streams_destroy(ObjectKind kind, Handle handle) {
  Stream *stream = (Stream *)(uintptr_t)handle;
  Event *event = (Event *)(uintptr_t)handle;
  CUstream joined;
  bool ok = kind == OBJECT_STREAM
                ? streams_join(&joined) && CU(cuEventDestroy, stream->reached) &&
                      CU(cuStreamDestroy, stream->native)
                : CU(cuEventDestroy, event->stamp) && (!event->order || CU(cuEventDestroy, event->order));
  free(stream);
  return ok;
}

static bool launch_kernel(const Launch *launch, CUstream stream) {
  void *arguments[MOST_PARAMETERS];
  CUfunction function = launch_unpack(launch, arguments);
  const Shape *shape = &launch->shape;
  const uint32_t *grid = shape->grid, *block = shape->block, *cluster = shape->cluster;
  if (!shape->cooperative && !shape->programmatic && !cluster[0])
    return CU(cuLaunchKernel, function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
              shape->shared, stream, arguments, NULL);
  CUlaunchAttribute attributes[3], *next = attributes;
  if (shape->cooperative)
    *next++ = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
  if (shape->programmatic)
    *next++ = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                  .value.programmaticStreamSerializationAllowed = 1};
  if (cluster[0])
    *next++ = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                  .value.clusterDim = {cluster[0], cluster[1], cluster[2]}};
  CUlaunchConfig config = {grid[0],  grid[1],       grid[2], block[0],   block[1],
                           block[2], shape->shared, stream,  attributes, next - attributes};
  return CU(cuLaunchKernelEx, &config, function, arguments, NULL);
}

static bool fill_memory(const Fill *fill, CUstream stream) {
  if (fill->width == 1) return CU(cuMemsetD8Async, fill->to, fill->pattern, fill->count, stream);
  if (fill->width == 2) return CU(cuMemsetD16Async, fill->to, fill->pattern, fill->count, stream);
  return CU(cuMemsetD32Async, fill->to, fill->pattern, fill->count, stream);
}

static bool record_event(Event *event, CUstream stream) {
  if (!capture.active) return CU(cuEventRecord, event->stamp, stream);
  event->captured_in = capture.number;
  return (event->order || CU(cuEventCreate, &event->order, CU_EVENT_DISABLE_TIMING)) &&
         (!capture.stamps || CU(cuEventRecordWithFlags, event->stamp, stream, CU_EVENT_RECORD_EXTERNAL)) &&
         CU(cuEventRecord, event->order, stream);
}

static bool wait_for_event(const Event *event, CUstream stream) {
  if (!capture.active) return CU(cuStreamWaitEvent, stream, event->stamp, 0);
  // A graph starts after all earlier work, so an event from before it has passed.
  return event->captured_in != capture.number || CU(cuStreamWaitEvent, stream, event->order, 0);
}

bool streams_submit(const Request *work) {
  CUstream stream;
  const Copy *copy = (const Copy *)work;
  if (!enter(work->stream, &stream)) return false;
  if (is_host_call(work)) return host_call_submit((const Launch *)work, stream, capture.active);
  if (!capture.active) trace_announce(work);
  switch (work->kind) {
  case REQUEST_LAUNCH: return launch_kernel((const Launch *)work, stream);
  case REQUEST_COPY:
    if (copy->array) return descriptors_copy_array(copy, stream);
    return CU(cuMemcpyAsync, copy->to, copy->from, copy->bytes, stream);
  case REQUEST_FILL: return fill_memory((const Fill *)work, stream);
  case REQUEST_RECORD: return record_event((Event *)(uintptr_t)((const EventUse *)work)->event, stream);
  default: return wait_for_event((const Event *)(uintptr_t)((const EventUse *)work)->event, stream);
  }
}

bool streams_sync(Handle stream) {
  CUstream native;
  if (is_idle) return true;
  if (!enter(stream, &native) || !CU(cuStreamSynchronize, native)) return false;
  // A host function may have streams of its own.
  if (!native && !CU(cuCtxSynchronize)) return false;
  is_idle = !stream;
  if (is_idle) pace.requests = pace.is_marked = 0;
  return true;
}

bool streams_elapsed(Handle start, Handle stop, double *seconds) {
  CUevent first = ((Event *)(uintptr_t)start)->stamp, last = ((Event *)(uintptr_t)stop)->stamp;
  float milliseconds;
  if (!is_idle && !(CU(cuEventSynchronize, last) && CU(cuEventSynchronize, first))) return false;
  if (!CU(cuEventElapsedTime, &milliseconds, first, last)) return false;
  *seconds = milliseconds * 1e-3;
  return true;
}

static bool capture_on_main_stream(Work work, CUgraph *graph) {
  CUstream stream;
  if (!streams_join(&stream) || !CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED))
    return false;
  capture.number++;
  capture.active = true;
  bool ok = true;
  FOR_EACH_REQUEST(request, work) ok = ok && streams_submit(request);
  capture.active = false;
  if (!ok && failure()->kind == FAILURE_FAULT) return false;
  ok = AND_CLEAN_UP(ok, streams_join(&stream));
  return AND_CLEAN_UP(ok, CU(cuStreamEndCapture, stream, graph));
}

static bool capture_work(Work work, CUgraph *graph) {
  CUstream usual;
  if (!streams_join(&usual)) return false;
  main_stream.native = capturable;
  bool ok = capture_on_main_stream(work, graph);
  main_stream.native = usual;
  main_stream.epoch++;
  return ok;
}

// While it is captured, cuBLAS also allocates and frees its workspace, which takes no time on the device.
static bool count_working_nodes(CUgraph graph, size_t *count) {
  size_t all;
  if (!CU(cuGraphGetNodes, graph, NULL, &all)) return false;
  CUgraphNode *nodes = must(calloc(all + 1, sizeof(CUgraphNode)));
  bool ok = !all || CU(cuGraphGetNodes, graph, nodes, &all);
  *count = 0;
  for (size_t i = 0; ok && i < all; i++) {
    CUgraphNodeType type;
    ok = CU(cuGraphNodeGetType, nodes[i], &type);
    *count += ok && type != CU_GRAPH_NODE_TYPE_MEM_ALLOC && type != CU_GRAPH_NODE_TYPE_MEM_FREE;
  }
  free(nodes);
  return ok;
}

bool graph_count_operations(Work work, size_t *count) {
  CUgraph graph = NULL;
  capture.stamps = false;
  bool ok = capture_work(work, &graph) && count_working_nodes(graph, count);
  if (!ok && failure()->kind == FAILURE_FAULT) return false;
  return AND_CLEAN_UP(ok, !graph || CU(cuGraphDestroy, graph));
}

typedef struct {
  CUgraphExec executable;
  Bytes requests; // for the trace
  size_t count;
} Graph;

bool graph_build(Work work, bool stamp_events, void **built) {
  CUgraph captured = NULL;
  CUgraphExec executable;
  capture.stamps = stamp_events;
  bool ok = capture_work(work, &captured) && CU(cuGraphInstantiateWithFlags, &executable, captured, 0) &&
            CU(cuGraphUpload, executable, main_stream.native);
  if (!ok && failure()->kind == FAILURE_FAULT) return false;
  if (!(!captured || CU(cuGraphDestroy, captured)) || !ok) return false;
  Graph *graph = *built = must(calloc(1, sizeof *graph));
  graph->executable = executable;
  graph->count = count_device_operations(work);
  bytes_append(&graph->requests, work.first, work_bytes(work));
  return true;
}

// cuGraphLaunch crashes (driver 580) if a kernel faults while it waits for room in the queue. So the wait is
// done here, on an event. The stride is more than fits behind a closed gate, where waiting would never end.
static bool keep_pace(size_t requests) {
  enum { STRIDE = 512 };
  if ((pace.requests += requests) < STRIDE) return true;
  bool ok = (!pace.is_marked || CU(cuEventSynchronize, pace.mark)) &&
            CU(cuEventRecord, pace.mark, main_stream.native);
  pace.requests = 0;
  pace.is_marked = true;
  return ok;
}

bool graph_launch(void *built) {
  const Graph *graph = built;
  CUstream stream;
  trace_announce_graph(work_in(&graph->requests));
  return streams_join(&stream) && keep_pace(graph->count) && CU(cuGraphLaunch, graph->executable, stream);
}

bool graph_destroy(void *built) {
  Graph *graph = built;
  bool ok = CU(cuGraphExecDestroy, graph->executable);
  bytes_free(&graph->requests);
  free(graph);
  return ok;
}
