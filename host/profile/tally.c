#include "host/profile/tally.h"

#include "host/base/failure.h"
#include "host/profile/launches.h"
#include "host/profile/timeline.h"

#include <stdlib.h>
#include <string.h>

// All calls from one site that failed with one result.
typedef struct {
  Definition site, facts;
  uint32_t result;
  uint64_t count, first, last;
  size_t next; // of that site, from 1; or 0
} Failed;

// Of a definition.
typedef struct {
  size_t failed;         // a site's first, from 1
  uint64_t last_success; // of a call's name
} Use;

typedef struct {
  uint64_t count, bytes, time;
} Copied;

typedef struct {
  Journal *journal;
  Timeline *timeline;
  Interval whole;
  json_t *devices, *troubles;
  LIST_OF(Use) uses;
  LIST_OF(Failed) failures;
  Launches launches;
  Copied copies[COPY_KINDS][2]; // and by whether they are pageable
  uint64_t calls[PHASE_COUNT];
  Interval context; // the first that was made
  CallRecord payer; // the call that made it
} Process;

static double seconds_of(uint64_t nanoseconds) { return (double)nanoseconds * 1e-9; }

static Failed *failed_at(Process *process, Definition site, uint32_t result) {
  size_t *first = &process->uses.items[site].failed;
  for (size_t at = *first; at; at = process->failures.items[at - 1].next)
    if (process->failures.items[at - 1].result == result) return &process->failures.items[at - 1];
  Failed *failed = LIST_ADD(&process->failures);
  *failed = (Failed){.site = site, .result = result, .next = *first};
  *first = process->failures.count;
  return failed;
}

static void add_failure(Process *process, const CallRecord *call) {
  Failed *failed = failed_at(process, call->site, call->result);
  if (!failed->count++) failed->first = call->start;
  failed->last = call->start;
}

static void add_call(Process *process, const CallRecord *call) {
  const SiteRecord *site = site_in(process->journal, call->site);
  intervals_add(&process->timeline->host[site->phase], call->start, call->end);
  process->calls[site->phase]++;
  bool has_paid = call->start <= process->context.start && process->context.end <= call->end;
  if (has_paid && !process->payer.site) process->payer = *call;
  if (call->result) return add_failure(process, call);
  process->uses.items[site->call].last_success = call->start;
  if (site->phase == PHASE_LAUNCHES) launches_add_call(&process->launches, call);
}

static void add_span(Process *process, const SpanRecord *span) {
  intervals_add(&process->timeline->host[span->phase], span->start, span->end);
  if (span->phase == PHASE_CONTEXT && !process->context.end)
    process->context = (Interval){span->start, span->end};
}

static void add_kernel(Process *process, const KernelRecord *kernel) {
  if (has_times(kernel->work))
    intervals_add(&process->timeline->kernels, kernel->work.start, kernel->work.end);
  launches_add_kernel(&process->launches, kernel);
}

static void add_copy(Process *process, const CopyRecord *copy) {
  if (!has_times(copy->work)) return;
  intervals_add(&process->timeline->copies, copy->work.start, copy->work.end);
  Copied *copied = &process->copies[copy->kind][copy->is_pageable != 0];
  copied->count++;
  copied->bytes += copy->bytes;
  copied->time += copy->work.end - copy->work.start;
}

static void add_device(Process *process, const DeviceRecord *device) {
  json_array_append_new(
      process->devices,
      must(json_pack("{si so si si si si si sI}", "number", device->number, "name",
                     describe_text(process->journal, device->name), "major", device->major, "minor",
                     device->minor, "sms", device->sms, "most_threads", device->most_threads, "most_shared",
                     device->most_shared, "memory", (json_int_t)device->memory)));
}

static void add_record(Process *process, const Record *record) {
  while (process->uses.count <= process->journal->definitions.count) (void)LIST_ADD(&process->uses);
  switch (record->kind) {
  case RECORD_CALL: add_call(process, &record->call); break;
  case RECORD_FACTS:
    failed_at(process, record->facts.site, record->facts.result)->facts = record->facts.facts;
    break;
  case RECORD_SPAN: add_span(process, &record->span); break;
  case RECORD_KERNEL: add_kernel(process, &record->kernel); break;
  case RECORD_COPY: add_copy(process, &record->copy); break;
  case RECORD_DEVICE: add_device(process, &record->device); break;
  case RECORD_TROUBLE:
    json_array_append_new(process->troubles, describe_text(process->journal, record->trouble));
    break;
  default: break;
  }
}

static json_t *describe_failures(const Process *process) {
  json_t *list = must(json_array());
  FOR_EACH(failed, process->failures) {
    if (!failed->count) continue;
    const Use *name = &process->uses.items[site_in(process->journal, failed->site)->call];
    json_array_append_new(
        list,
        must(json_pack("{so si sI sf so sb}", "site", describe_site(process->journal, failed->site), "result",
                       failed->result, "count", (json_int_t)failed->count, "at", seconds_of(failed->first),
                       "facts", describe_text(process->journal, failed->facts), "succeeded_later",
                       name->last_success > failed->last)));
  }
  return list;
}

static json_t *describe_copies(const Process *process) {
  json_t *list = must(json_array());
  for (int i = 0; i < 2 * COPY_KINDS; i++) {
    const Copied *copied = &process->copies[i / 2][i % 2];
    if (!copied->count) continue;
    json_array_append_new(list,
                          must(json_pack("{ss sb sI sI sf}", "kind", copy_names[i / 2], "is_pageable", i % 2,
                                         "count", (json_int_t)copied->count, "bytes",
                                         (json_int_t)copied->bytes, "seconds", seconds_of(copied->time))));
  }
  return list;
}

// They last until the run's end, as far as anything tells.
static json_t *take_open_calls(Process *process) {
  const JournalHeader *header = &process->journal->header;
  json_t *list = must(json_array());
  for (const OpenCall *call = header->open_calls; call < header->open_calls + MOST_OPEN_CALLS; call++) {
    bool is_open = call->start && call->start < process->whole.end && call->phase < PHASE_COUNT;
    if (header->exit || !is_open || !text_in(process->journal, call->name)) continue;
    intervals_add(&process->timeline->host[call->phase], call->start, process->whole.end);
    json_array_append_new(list, must(json_pack("{so sf}", "call", describe_text(process->journal, call->name),
                                               "seconds", seconds_of(process->whole.end - call->start))));
  }
  return list;
}

static json_t *describe_payer(const Process *process) {
  if (!process->payer.site) return json_null();
  return must(json_pack("{so sf sf}", "site", describe_site(process->journal, process->payer.site), "seconds",
                        seconds_of(process->payer.end - process->payer.start), "context",
                        seconds_of(process->context.end - process->context.start)));
}

static json_t *describe_process(Process *process) {
  const JournalHeader *header = &process->journal->header;
  json_t *calls = must(json_object());
  for (Phase phase = 0; phase < PHASE_COUNT; phase++)
    json_object_set_new(calls, phase_names[phase], json_integer((json_int_t)process->calls[phase]));
  json_t *described = must(json_pack(
      "{si sb sb sI so? so so so so so so so}", "pid", header->pid, "has_exited", header->exit != 0,
      "is_damaged", process->journal->is_damaged, "dropped", (json_int_t)header->dropped, "write_error",
      header->write_error ? json_string_nocheck(strerror(header->write_error)) : NULL, "troubles",
      process->troubles, "devices", process->devices, "failures", describe_failures(process), "copies",
      describe_copies(process), "open_calls", take_open_calls(process), "payer", describe_payer(process),
      "calls", calls));
  launches_describe(&process->launches, process->journal, described);
  return described;
}

static json_t *tally_process(const char *path, Timeline *timeline, Interval whole, pid_t first_process) {
  Process process = {.journal = journal_read(path), .timeline = timeline, .whole = whole};
  if (!process.journal) return NULL;
  process.devices = must(json_array());
  process.troubles = must(json_array());
  while (journal_next(process.journal)) add_record(&process, &process.journal->record);
  const JournalHeader *header = &process.journal->header;
  if (header->exit && (pid_t)header->pid == first_process)
    intervals_add(&timeline->host[PHASE_EXIT], header->exit, whole.end);
  json_t *described = describe_process(&process);
  free(process.uses.items);
  free(process.failures.items);
  journal_close(process.journal);
  return described;
}

static json_t *describe_run(json_t *processes, Shares shares) {
  json_t *phases = must(json_object());
  for (Phase phase = 0; phase < PHASE_COUNT; phase++)
    json_object_set_new(phases, phase_names[phase], json_real(seconds_of(shares.phases[phase])));
  return must(json_pack("{sO so sf sf}", "processes", processes, "phases", phases, "kernels",
                        seconds_of(shares.kernels), "copies", seconds_of(shares.copies)));
}

json_t *tally_journals(const char *const *paths, const Ending *ending) {
  Timeline timeline = {0};
  Interval whole = {(uint64_t)(ending->start * 1e9), (uint64_t)(ending->end * 1e9)};
  json_t *processes = must(json_array()), *tally = NULL;
  for (json_t *process; *paths && (process = tally_process(*paths, &timeline, whole, ending->pid)); paths++)
    json_array_append_new(processes, process);
  if (*paths)
    failure_set(FAILURE_ERROR, "cannot read %s: %m", *paths);
  else
    tally = describe_run(processes, timeline_share(&timeline, whole));
  json_decref(processes);
  timeline_free(&timeline);
  return tally;
}
