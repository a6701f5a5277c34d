// The driver's streams, events and graphs.
#include "api.hpp"
#include "host_clock.hpp"
#include "settings.hpp"

#include <cmath>

static Event *event_of(CUevent handle) { return reinterpret_cast<Event *>(handle); }

// Launches that are still queued keep their graph.
using Executable = std::shared_ptr<Graph>;

CUresult cuStreamCreate(CUstream *stream, unsigned) {
  return give(stream, reinterpret_cast<CUstream>(timeline::create_stream()));
}

CUresult cuStreamDestroy(CUstream) { return CUDA_SUCCESS; }

CUresult cuStreamSynchronize(CUstream stream) {
  if (stream_of(stream)->capture) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  timeline::wait_for(stream_of(stream));
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() {
  timeline::wait_for(nullptr);
  return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  if (!event_of(event)->mark) return CUDA_SUCCESS;
  return submit(stream, {.kind = Operation::WAIT, .mark = event_of(event)->mark});
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  if (flags != CU_STREAM_WAIT_VALUE_GEQ) return CUDA_ERROR_NOT_SUPPORTED;
  return submit(stream,
                {.kind = Operation::GATE, .word = reinterpret_cast<uint32_t *>(address), .value = value});
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  return give(event, reinterpret_cast<CUevent>(new Event{!(flags & CU_EVENT_DISABLE_TIMING), nullptr}));
}

CUresult cuEventDestroy(CUevent event) {
  delete event_of(event);
  return CUDA_SUCCESS;
}

CUresult cuEventRecordWithFlags(CUevent handle, CUstream stream, unsigned flags) {
  Event *event = event_of(handle);
  const bool stamps = event->is_timed && (!stream_of(stream)->capture || flags == CU_EVENT_RECORD_EXTERNAL);
  event->mark = std::make_shared<Mark>();
  return submit(stream,
                {.kind = Operation::RECORD, .mark = event->mark, .stamped = stamps ? event : nullptr});
}

CUresult cuEventRecord(CUevent event, CUstream stream) { return cuEventRecordWithFlags(event, stream, 0); }

CUresult cuEventSynchronize(CUevent event) {
  if (event_of(event)->mark) timeline::wait_for(*event_of(event)->mark);
  return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent stop) {
  double ticks[2];
  host_clock::spend(0.3e-6);
  for (int i = 0; i < 2; i++) {
    const Event *event = event_of(i ? stop : start);
    if (!event->is_timed || !event->mark) return CUDA_ERROR_INVALID_HANDLE;
    if (!event->mark->is_reached || event->mark->time > host_clock::now()) return CUDA_ERROR_NOT_READY;
    ticks[i] = floor(event->mark->time / settings().tick);
  }
  return give(milliseconds, float((ticks[1] - ticks[0]) * settings().tick * 1e3));
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  if (stream_of(stream)->capture) return CUDA_ERROR_ILLEGAL_STATE;
  return give(&stream_of(stream)->capture, new Graph);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *captured) {
  Graph *graph = stream_of(stream)->capture;
  if (!graph) return CUDA_ERROR_ILLEGAL_STATE;
  timeline::end_capture(graph);
  return give(captured, reinterpret_cast<CUgraph>(graph));
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph captured, unsigned long long) {
  const Graph &graph = *reinterpret_cast<Graph *>(captured);
  host_clock::spend(20e-6 + 2e-6 * graph.nodes.size());
  return give(executable, reinterpret_cast<CUgraphExec>(new Executable(new Graph(graph))));
}

CUresult cuStreamGetFlags(CUstream, unsigned *flags) { return give(flags, CU_STREAM_NON_BLOCKING); }

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *, size_t *count) {
  return give(count, reinterpret_cast<Graph *>(graph)->nodes.size());
}

CUresult cuGraphNodeGetType(CUgraphNode, CUgraphNodeType *type) {
  return give(type, CU_GRAPH_NODE_TYPE_KERNEL);
}

CUresult cuGraphUpload(CUgraphExec, CUstream) { return CUDA_SUCCESS; }

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  const Executable &graph = *reinterpret_cast<Executable *>(executable);
  for (const Operation &node : graph->nodes)
    if (node.stamped) node.stamped->mark = node.mark;
  return submit(stream, {.kind = Operation::GRAPH, .graph = graph});
}

CUresult cuGraphDestroy(CUgraph graph) {
  delete reinterpret_cast<Graph *>(graph);
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  delete reinterpret_cast<Executable *>(executable);
  return CUDA_SUCCESS;
}
