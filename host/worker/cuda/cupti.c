#include "host/worker/cuda/cupti.h"

#include "host/worker/cuda/sensors.h"

#include <cupti_activity.h>
#include <stdlib.h>

#define FUNCTIONS(X) X(cuptiGetResultString) X(cuptiSubscribe) X(cuptiUnsubscribe) X(cuptiFinalize)

static struct { FUNCTIONS(LIBRARY_FIELD) } api;
static CUpti_SubscriberHandle subscriber;
static int users; // counters can be taken during a trace
static bool lingers;

bool cupti_load(const char *const *symbols, size_t count, void *functions) {
  static const char *const own[] = {FUNCTIONS(LIBRARY_SYMBOL)};
  char *found = toolkit_library("libcupti");
  const char *path = found ? found : "libcupti.so";
  bool ok = library_open(path, own, COUNT_OF(own), &api) && library_open(path, symbols, count, functions);
  free(found);
  return ok || fail(FAILURE_ERROR, "traces and counters need the CUDA toolkit's CUPTI library: %s",
                    failure()->message);
}

// Counters need no subscriber, but after cuptiFinalize the profiler does not start without one.
CUpti_SubscriberHandle cupti_attach(const char *const *symbols, size_t count, void *functions,
                                    CUpti_CallbackFunc callback) {
  if (!cupti_load(symbols, count, functions) ||
      (!users && !CUPTI(cuptiSubscribe, &subscriber, callback, NULL)))
    return NULL;
  users++;
  lingers = true;
  return subscriber;
}

bool profiler_withdraw(void) {
  if (users || !lingers) return true;
  lingers = false;
  return cupti_checked(api.cuptiFinalize(), "cuptiFinalize");
}

bool cupti_detach(bool ok) {
  // Each cuptiFinalize strands 0.6 MB of device memory, so later ones wait for a timing that would show it.
  enum { PROMPT_WITHDRAWALS = 32 };
  static uint64_t detaches;
  return AND_CLEAN_UP(ok, --users || (CUPTI(cuptiUnsubscribe, subscriber) &&
                                      (++detaches > PROMPT_WITHDRAWALS || profiler_withdraw())));
}

bool cupti_checked(CUptiResult status, const char *call) {
  const char *name;
  if (status == CUPTI_SUCCESS) return true;
  if (status == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
    return fail(
        FAILURE_ERROR,
        "no permission to read the GPU's counters: run as root, or have the administrator load the nvidia "
        "module with NVreg_RestrictProfilingToAdminUsers=0");
  if (status == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
    return fail(FAILURE_ERROR, "traces and counters cannot be taken under another profiler");
  return fail(FAILURE_ERROR, "%s failed: %s", call,
              api.cuptiGetResultString(status, &name) == CUPTI_SUCCESS ? name : "unknown error");
}
