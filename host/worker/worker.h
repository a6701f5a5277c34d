// The device worker's parts, as they see each other.
#pragma once
#include "host/base/bytes.h"
#include "host/queue/queue.h"
#include "host/worker/backend.h"

extern Queue *queue;
extern const Backend *backend;

// Each takes the struct that requests.h names for its kind.
#define DECLARE_SERVER(KIND, ROLE, TYPE, server) bool server(const Request *request);
REQUESTS(DECLARE_SERVER)

// `backends` has the one that the queue names.
int device_worker_main(const Backend *const *backends, bool under_sanitizer);

// Work of the worker's own, on the default stream.
bool submit_all(Work work);
bool submit_copy(Address to, Address from, size_t bytes);
bool submit_record(Handle event);
// A kernel whose arguments are all 64 bits wide, on enough threads to stream through `bytes`.
bool submit_tool(Handle tool, size_t bytes, const uint64_t *arguments, size_t count);
extern uint64_t tools_submitted;
#define SUBMIT_TOOL(tool, bytes, ...)                                                                        \
  submit_tool(tool, bytes, (uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__})))

// Takes work while the host is recording, and returns true.
bool recording_takes(const Request *work);
bool loop_submit(const Request *work);
// Submits what the loop was holding back. With `objects_may_die` it also forgets its graph.
bool loop_interrupt(bool objects_may_die);
