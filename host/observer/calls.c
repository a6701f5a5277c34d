#include "host/observer/calls.h"

#include "host/observer/call_kinds.h"
#include "host/observer/facts.h"
#include "host/observer/flushing.h"
#include "host/observer/journal.h"
#include "host/observer/sites.h"

#include <stdatomic.h>

// A call of no other phase that is briefer than this counts as the host's own work. Libraries make ten such
// for each launch.
enum { BRIEF_NANOSECONDS = 10000 };

typedef struct {
  uint16_t number; // from 1
  int depth;       // the runtime calls the driver
  uint64_t start, inner_start;
} Thread;

static _Thread_local Thread this_thread;
static atomic_int open_captures;
static struct {
  uint64_t start;
  Definition site;
  atomic_bool has_finished;
} driver;

static OpenCall *open_call_of(Thread *thread) {
  static atomic_ushort threads;
  while (!thread->number) thread->number = ++threads;
  return &journal_header()->open_calls[thread->number % MOST_OPEN_CALLS];
}

void calls_start(void) {
  driver.start = journal_now();
  driver.site = site_here(journal_text("cuInit"), 0, PHASE_DRIVER);
}

static void record_start(int result) {
  if (atomic_exchange(&driver.has_finished, true)) return;
  if (result) facts_record_failure(driver.site, result, NULL);
  uint64_t end = result ? driver.start : journal_now();
  journal_add(RECORD_CALL, &(CallRecord){driver.start, end, 0, driver.site, result, 0}, sizeof(CallRecord));
}

// A driver that fails to start calls back for nothing, not even for that.
void calls_finish(void) {
  if (!driver.has_finished) record_start(facts_start_result());
}

static void enter(Thread *thread, CallKind kind) {
  if (thread->depth++ == 0) {
    thread->start = journal_now();
    *open_call_of(thread) = (OpenCall){thread->start, kind.name, kind.phase};
  } else if (kind.phase == PHASE_CONTEXT || kind.phase == PHASE_MODULES) {
    thread->inner_start = journal_now();
  }
}

static void record_call(const Thread *thread, CallKind kind, const CUpti_CallbackData *call, int result) {
  uint64_t end = journal_now();
  if (!result && kind.phase == PHASE_CALLS && end - thread->start < BRIEF_NANOSECONDS) return;
  // What is launched into a graph does not run now.
  Phase phase = kind.phase == PHASE_LAUNCHES && open_captures > 0 ? PHASE_CALLS : kind.phase;
  Definition site = site_here(kind.name, kind.names_kernel ? journal_text(call->symbolName) : 0, phase);
  if (result) facts_record_failure(site, result, call);
  CallRecord record = {thread->start, end, call->correlationId, site, result, thread->number};
  journal_add(RECORD_CALL, &record, sizeof record);
}

static void note_inner_call(const Thread *thread, CallKind kind) {
  if (kind.phase == PHASE_CONTEXT || kind.phase == PHASE_MODULES)
    journal_span(kind.phase, thread->inner_start, journal_now());
}

static void keep_gpu_records(int result) {
  static atomic_bool has_faulted;
  bool is_from_kernel = result >= CUDA_ERROR_ILLEGAL_ADDRESS && result <= CUDA_ERROR_LAUNCH_FAILED;
  if (!result) flushing_after_wait();
  if (is_from_kernel && !atomic_exchange(&has_faulted, true)) flushing_after_fault();
}

static void leave(Thread *thread, CallKind kind, const CUpti_CallbackData *call) {
  static atomic_bool knows_devices;
  if (thread->depth == 0) return; // it was entered before the observer was loaded
  if (--thread->depth > 0) return note_inner_call(thread, kind);
  int result = kind.returns_status && call->functionReturnValue ? *(const int *)call->functionReturnValue : 0;
  if (result == CUDA_ERROR_NOT_READY) result = 0; // an answer
  record_call(thread, kind, call, result);
  open_call_of(thread)->start = 0;
  if (kind.captures < 0 ? open_captures > 0 : kind.captures && !result) open_captures += kind.captures;
  if (!knows_devices && driver.has_finished && !atomic_exchange(&knows_devices, true)) facts_record_devices();
  if (kind.waits) keep_gpu_records(result);
}

static void note_resource(const Thread *thread, CUpti_CallbackId id) {
  if (id == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED) record_start(0);
  // A module is loaded by the first call that needs it, before that call's own work.
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED && thread->depth > 0)
    journal_span(PHASE_MODULES, thread->start, journal_now());
}

void calls_notice(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
  Thread *thread = &this_thread;
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) return note_resource(thread, id);
  const CUpti_CallbackData *call = data;
  CallKind kind = call_kind(domain, id, call->functionName);
  if (call->callbackSite == CUPTI_API_ENTER)
    enter(thread, kind);
  else
    leave(thread, kind, call);
}
