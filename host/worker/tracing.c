#include "host/worker/tracing.h"

#include "host/compile/names.h"
#include "host/worker/worker.h"

#include <stdlib.h>
#include <string.h>

static Bytes names; // each is followed by its symbol

uint32_t trace_name(const char *symbol) {
  static json_t *offsets;
  if (!offsets) offsets = must(json_object());
  const json_t *known = json_object_get(offsets, symbol);
  if (known) return json_integer_value(known);
  uint32_t offset = names.size;
  char *name = names_as_written(symbol);
  bytes_append(&names, name, strlen(name) + 1);
  bytes_append(&names, symbol, strlen(symbol) + 1);
  free(name);
  json_object_set_new(offsets, symbol, json_integer(offset));
  return offset;
}

const char *trace_name_at(uint32_t name) { return names.data + name; }

const char *trace_symbol_at(uint32_t name) { return strchr(trace_name_at(name), 0) + 1; }

TraceRecord trace_record_of(const Request *work) {
  TraceRecord record = {.kind = work->kind, .site = work->site};
  const Fill *fill = (const Fill *)work;
  if (work->kind == REQUEST_LAUNCH) return record;
  record.name = trace_name(work->kind == REQUEST_COPY ? "copy" : "fill");
  record.bytes = work->kind == REQUEST_COPY ? ((const Copy *)work)->bytes : fill->count * fill->width;
  return record;
}

bool serve_trace(const Switch *request) { return backend->sync(0) && backend->trace(request->on); }

static int by_start(const void *left, const void *right) {
  int64_t a = ((const TraceRecord *)left)->start, b = ((const TraceRecord *)right)->start;
  return (a > b) - (a < b);
}

bool serve_trace_take(const Plain *request) {
  (void)request;
  Bytes outgoing = {0};
  bool ok = backend->sync(0) && backend->take_trace(&outgoing);
  size_t count = queue->reply.trace_records = COUNT_IN(TraceRecord, &outgoing);
  if (count) qsort(outgoing.data, count, sizeof(TraceRecord), by_start);
  bytes_append(&outgoing, names.data, names.size);
  ok = ok && reply_attach(&outgoing);
  bytes_free(&outgoing);
  return ok;
}
