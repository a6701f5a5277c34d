// Work that the worker queues by itself.
#include "host/worker/worker.h"

#include <string.h>

bool submit_all(Work work) {
  FOR_EACH_REQUEST(request, work) {
    if (!backend->submit(request)) return false;
  }
  return true;
}

bool submit_copy(Address to, Address from, size_t bytes) {
  Copy copy = {REQUEST(COPY, Copy), .to = to, .from = from, .bytes = bytes};
  return backend->submit(&copy.head);
}

bool submit_record(Handle event) {
  Subject record = {REQUEST(RECORD, Subject), .value = event};
  return backend->submit(&record.head);
}

uint64_t tools_submitted;

bool submit_tool(Handle tool, size_t bytes, const uint64_t *arguments, size_t count) {
  union {
    Launch launch;
    char room[sizeof(Launch) + 8 * sizeof *arguments];
  } request = {.launch = {REQUEST(LAUNCH, Launch), .function = tool,
                          .shape = shape_for_streaming(&queue->info, bytes)}};
  tools_submitted++;
  memcpy(request.launch.arguments, arguments, count * sizeof *arguments);
  return backend->submit(&request.launch.head);
}
