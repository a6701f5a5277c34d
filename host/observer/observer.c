// The library that the driver loads into a program, from CUDA_INJECTION64_PATH.
#include "host/base/bytes.h"
#include "host/observer/activities.h"
#include "host/observer/capture/capture.h"
#include "host/observer/journal.h"
#include "host/observer/libraries.h"
#include "host/observer/recorder.h"
#include "host/observer/settings.h"

#include <cupti_driver_cbid.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

static const Part *const parts[] = {
    &recorder_part,
    &capture_part,
};

#define FUNCTIONS(X) X(cuptiSubscribe) X(cuptiEnableDomain) X(cuptiEnableCallback)

static struct { FUNCTIONS(LIBRARY_FIELD) } api;

static const Part *started[COUNT_OF(parts)];
static size_t started_count;
static _Thread_local bool is_in_part;

static bool is_entry(CUpti_CallbackDomain domain, const CUpti_CallbackData *call) {
  return domain != CUPTI_CB_DOMAIN_RESOURCE && call->callbackSite == CUPTI_API_ENTER;
}

static void note_own_call(const CUpti_CallbackData *call) {
  if (call->callbackSite == CUPTI_API_ENTER && starts_with(call->functionName, "cuMemcpy"))
    activities_disown_copies(call->correlationId);
}

static void hand_out(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
  (void)unused;
  bool was_in_part = is_in_part;
  if (was_in_part && domain != CUPTI_CB_DOMAIN_RESOURCE) return note_own_call(data);
  is_in_part = true;
  int programs_errno = errno;
  bool backwards = is_entry(domain, data);
  for (size_t i = 0; i < started_count; i++)
    started[backwards ? started_count - 1 - i : i]->notice(domain, id, data);
  errno = programs_errno;
  is_in_part = was_in_part;
}

static void finish(void) {
  is_in_part = true;
  for (size_t i = started_count; i-- > 0;)
    if (started[i]->finish) started[i]->finish();
  is_in_part = false;
}

// A child cannot use its parent's CUDA, and must not write to its parent's files.
static void leave_forked_child(void) { started_count = 0; }

static bool enable_callbacks(CUpti_SubscriberHandle subscriber) {
  static const CUpti_CallbackDomain domains[] = {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API,
                                                 CUPTI_CB_DOMAIN_RESOURCE};
  for (size_t i = 0; i < COUNT_OF(domains); i++)
    if (!CUPTI(cuptiEnableDomain, true, subscriber, domains[i])) return false;
  // These come with every launch, tell nothing, and cost time. An older CUPTI may not know them.
  (void)api.cuptiEnableCallback(false, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                                CUPTI_DRIVER_TRACE_CBID_cuKernelGetName);
  (void)api.cuptiEnableCallback(false, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                CUPTI_CBID_RESOURCE_MODULE_PROFILED);
  return true;
}

static bool attach(void) {
  static const char *const symbols[] = {FUNCTIONS(LIBRARY_SYMBOL)};
  CUpti_SubscriberHandle subscriber;
  if (!observer_open_cupti(symbols, COUNT_OF(symbols), &api))
    return fail(FAILURE_ERROR, "it takes the CUDA toolkit's CUPTI library: %s", failure()->message);
  if (!CUPTI(cuptiSubscribe, &subscriber, hand_out, NULL)) return false;
  for (size_t i = 0; i < COUNT_OF(parts); i++)
    if (parts[i]->start()) started[started_count++] = parts[i];
  if (atexit(finish) != 0 || pthread_atfork(NULL, NULL, leave_forked_child) != 0)
    return fail(FAILURE_ERROR, "out of memory");
  return enable_callbacks(subscriber);
}

static void observe(const char *folder) {
  if (!folder || !journal_open(folder)) return;
  uint64_t start = journal_now();
  if (!attach()) {
    failure_set(FAILURE_ERROR, "a process cannot be observed: %s", failure()->message);
    journal_trouble(failure()->message);
  }
  journal_span(PHASE_PROFILER, start, journal_now());
}

// The program runs on, whether or not it can be observed.
__attribute__((visibility("default"))) int InitializeInjection(void) {
  static bool has_run;
  if (!has_run) observe(getenv(OBSERVER_FOLDER));
  has_run = true;
  return 1;
}
