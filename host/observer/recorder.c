#include "host/observer/recorder.h"

#include "host/base/failure.h"
#include "host/observer/activities.h"
#include "host/observer/calls.h"
#include "host/observer/flushing.h"
#include "host/observer/journal.h"

static bool start(void) {
  if (!activities_start() || !flushing_start(activities_flush)) {
    failure_set(FAILURE_ERROR, "the GPU's work is not timed: %s", failure()->message);
    journal_trouble(failure()->message);
  }
  calls_start();
  return true;
}

static void finish(void) {
  journal_header()->exit = journal_now();
  calls_finish();
  flushing_finish();
}

const Part recorder_part = {start, calls_notice, finish};
