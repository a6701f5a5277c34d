// Streams, events and graphs: all that puts work on the GPU.
#pragma once
#include "host/worker/backend.h"
#include "host/worker/cuda/driver.h"

bool streams_open(void);
bool streams_admit_host_calls(void);
bool streams_create(ObjectKind kind, Handle *handle);
bool streams_destroy(ObjectKind kind, Handle handle);
bool streams_submit(const Request *work);
bool streams_sync(Handle stream);
bool streams_elapsed(Handle start, Handle stop, double *seconds);
// The default stream, once it has been made to wait for all others.
bool streams_join(CUstream *stream);

bool graph_build(Work work, bool stamp_events, void **graph);
// Of the graph that it would become.
bool graph_count_operations(Work work, size_t *count);
bool graph_launch(void *graph);
bool graph_destroy(void *graph);

bool gate_close(void);
bool gate_open(bool *held);
