#include "host/worker/measure/evidence.h"

#include "host/worker/modules.h"
#include "host/worker/refusals.h"
#include "host/worker/tracing.h"

#include <stdlib.h>
#include <string.h>

static json_t *extent(const uint32_t sizes[3]) {
  return json_pack("[III]", (json_int_t)sizes[0], (json_int_t)sizes[1], (json_int_t)sizes[2]);
}

static json_t *operation_of(const TraceRecord *record) {
  json_t *operation =
      must(json_pack("{sosIsI}", "name", json_string_nocheck(trace_name_at(record->name)), "file",
                     (json_int_t)record->site.file, "line", (json_int_t)record->site.line));
  if (record->end)
    json_object_set_new(operation, "time", json_real((double)(record->end - record->start) * 1e-9));
  if (record->kind != REQUEST_LAUNCH) return operation;
  json_object_set_new(operation, "symbol", json_string_nocheck(trace_symbol_at(record->name)));
  json_object_set_new(operation, "grid", extent(record->grid));
  json_object_set_new(operation, "block", extent(record->block));
  json_object_set_new(operation, "shared", json_integer(record->shared));
  json_object_set_new(operation, "registers", json_integer(record->registers));
  return operation;
}

// The trace is begun after the preparing, so that it holds the work alone.
static bool trace_work(const Pass *pass, Bytes *records) {
  if (!pass->prepare(pass->context) || !backend->trace(true)) return false;
  bool ok = pass->run(pass->context) && backend->take_trace(records);
  if (!ok && failure()->kind == FAILURE_FAULT) return false;
  return AND_CLEAN_UP(ok, backend->trace(false));
}

// Without a trace there are no times, and what host functions launch stays unknown.
static void list_requests(Work work, Bytes *records) {
  bytes_clear(records);
  FOR_EACH_REQUEST(request, work) {
    if (!is_operation(request) || is_host_call(request)) continue;
    TraceRecord record = trace_record_of(request);
    const Launch *launch = (const Launch *)request;
    if (request->kind == REQUEST_LAUNCH) {
      record.name = function_of(launch)->name;
      record.shared = launch->shape.shared;
      memcpy(record.grid, launch->shape.grid, sizeof record.grid);
      memcpy(record.block, launch->shape.block, sizeof record.block);
    }
    bytes_append(records, &record, sizeof record);
  }
}

static bool list_operations(Work work, Inspection *inspection, json_t *evidence) {
  Bytes records = {0};
  json_t *operations = must(json_array());
  json_object_set_new(evidence, "operations", operations);
  bool is_traced = trace_work(&inspection->pass, &records);
  bool ok = is_traced || refusal_note(evidence, "trace");
  if (!is_traced) list_requests(work, &records);
  FOR_EACH_IN(TraceRecord, record, &records) {
    json_array_append_new(operations, operation_of(record));
    inspection->launches += record->kind == REQUEST_LAUNCH;
  }
  bytes_free(&records);
  return ok;
}

// Patched code takes up to some hundred times as long.
static bool may_patch(double seconds, json_t *evidence) {
  double longest = queue->info.watchdog ? 0.005 : 0.3;
  if (seconds <= longest) return true;
  failure_set(FAILURE_LIMIT,
              "instructions are not counted in work that takes over %g s; explain a smaller case", longest);
  refusal_note(evidence, "counts");
  return false;
}

static bool look_inside(Inspection *inspection, json_t *evidence, Bytes *cubins) {
  if (!backend->sensors || !inspection->launches) return true;
  inspection->may_patch = may_patch(inspection->seconds, evidence);
  return backend->sensors->inspect(inspection, evidence, cubins) || refusal_note(evidence, "counters");
}

bool evidence_gather(Work work, Inspection *inspection, Bytes *gathered) {
  json_t *evidence = must(json_object());
  Bytes cubins = {0};
  bool ok = list_operations(work, inspection, evidence) && look_inside(inspection, evidence, &cubins);
  char *text = ok ? json_dumps(evidence, JSON_COMPACT) : NULL;
  if (ok && !text) ok = fail(FAILURE_ERROR, "a kernel's name is not UTF-8");
  if (ok) {
    bytes_append(gathered, text, strlen(text) + 1);
    bytes_append(gathered, cubins.data, cubins.size);
  }
  free(text);
  bytes_free(&cubins);
  json_decref(evidence);
  return ok;
}
