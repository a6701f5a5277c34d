// Hands a backend's trace to the host: its records in order of start, followed by their names.
#include "host/compile/names.h"
#include "host/worker/worker.h"

#include <stdlib.h>
#include <string.h>

static Bytes names, outgoing;
static size_t outgoing_count;

uint32_t trace_name(const char *symbol) {
  static json_t *offsets;
  if (!offsets) offsets = must(json_object());
  const json_t *known = json_object_get(offsets, symbol);
  if (known) return json_integer_value(known);
  uint32_t offset = names.size;
  json_t *name = names_in_source(symbol);
  bytes_append(&names, json_string_value(name), json_string_length(name) + 1);
  json_decref(name);
  json_object_set_new(offsets, symbol, json_integer(offset));
  return offset;
}

TraceRecord trace_record_of(const Request *work) {
  TraceRecord record = {.kind = work->kind, .site = work->site};
  const Fill *fill = (const Fill *)work;
  if (work->kind == REQUEST_LAUNCH) return record;
  record.name = trace_name(work->kind == REQUEST_COPY ? "copy" : "fill");
  record.bytes = work->kind == REQUEST_COPY ? ((const Copy *)work)->bytes : fill->count * fill->width;
  return record;
}

bool serve_trace(const Request *request) {
  return backend->sync(0) && backend->trace(((const Subject *)request)->value);
}

static int by_start(const void *left, const void *right) {
  int64_t a = ((const TraceRecord *)left)->start, b = ((const TraceRecord *)right)->start;
  return (a > b) - (a < b);
}

bool serve_trace_take(const Request *request) {
  size_t sent = ((const Subject *)request)->value;
  if (!sent) {
    bytes_clear(&outgoing);
    if (!backend->sync(0) || !backend->take_trace(&outgoing)) return false;
    outgoing_count = COUNT_IN(TraceRecord, &outgoing);
    if (outgoing_count) qsort(outgoing.data, outgoing_count, sizeof(TraceRecord), by_start);
    bytes_append(&outgoing, names.data, names.size);
  }
  size_t left = outgoing.size - sent;
  memcpy(queue->staging, outgoing.data + sent, left < STAGING_BYTES ? left : STAGING_BYTES);
  queue->reply.value = outgoing_count;
  queue->reply.extent = outgoing.size;
  if (left <= STAGING_BYTES) bytes_free(&outgoing);
  return true;
}
