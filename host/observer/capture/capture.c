#include "host/observer/capture/capture.h"

#include "host/base/symbols.h"
#include "host/observer/capture/code.h"
#include "host/observer/capture/ledger.h"
#include "host/observer/capture/quiet.h"
#include "host/observer/capture/saving.h"
#include "host/observer/capture/settings.h"
#include "host/observer/capture/wanted.h"
#include "host/observer/journal.h"
#include "host/observer/settings.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

static char *path, *outcome_path, *sightings_path;
static uint64_t wanted_number;

// The launches of a kernel with the very name are counted apart too, and theirs replaces a capture of
// another.
static atomic_uint_least64_t any_matches, whole_matches;
static atomic_bool is_settled;
static pthread_mutex_t saving_lock = PTHREAD_MUTEX_INITIALIZER;

// The launch that this thread is making.
static _Thread_local struct {
  Match match;
  Saving *saving; // or NULL
  char *name;
} current;

// The replaying process needs the same addresses to be free. So the program's memory is pushed a random
// way below where any process has its own, and its pools out of the fixed place where the driver starts them.
// Without this a capture is as right, but more often finds its addresses taken.
static void push_addresses_aside(void) {
  const size_t gibibyte = 1 << 30, least = 2048, spread = 8192, before_pools = 0x300200000, pools = 200;
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  size_t random = 0;
  if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0) random = (size_t)getpid();
  (void)mmap(NULL, (least + random % spread) * gibibyte, PROT_NONE, flags, -1, 0);
  (void)mmap((void *)before_pools, pools * gibibyte, PROT_NONE, flags | MAP_FIXED_NOREPLACE, -1, 0);
}

static bool start(void) {
  const char *name = getenv(CAPTURE_NAME), *number = getenv(CAPTURE_NUMBER), *to = getenv(CAPTURE_PATH);
  if (!name || !number || !to) return false;
  wanted_set(name);
  wanted_number = strtoull(number, NULL, 10);
  path = text_printf("%s", to);
  outcome_path = text_printf("%s/" OUTCOME_FILE, getenv(OBSERVER_FOLDER));
  sightings_path = text_printf("%s/" SIGHTINGS_FILE, getenv(OBSERVER_FOLDER));
  push_addresses_aside();
  return true;
}

// If a note cannot be written, culua reports that nothing was captured.
static void note(const char *file, int flags, char *text) {
  int fd = open(file, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0600);
  if (fd >= 0) {
    (void)dprintf(fd, "%s\n", text);
    close(fd);
  }
  free(text);
}

static void tell(const char *outcome, const char *why) {
  note(outcome_path, O_TRUNC, text_printf("%s\n%s\n%s", outcome, current.name, why));
}

// The first process to ask has the file.
static bool claim(void) {
  static bool is_ours;
  int fd = is_ours ? -1 : open(outcome_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (fd >= 0) is_ours = close(fd) == 0;
  return is_ours;
}

static void end_saving(bool is_saved) {
  tell(is_saved ? "saved" : "refused", is_saved ? "" : failure()->message);
  saving_close(current.saving);
  free(current.saving);
  free(current.name);
  current.saving = NULL;
  pthread_mutex_unlock(&saving_lock);
}

static void begin_saving(const ProgramLaunch *launch, const char *symbol) {
  // The thread that is saving waits for all others to leave their calls.
  quiet_leave_call();
  pthread_mutex_lock(&saving_lock);
  quiet_enter_call();
  if (is_settled || !claim()) {
    pthread_mutex_unlock(&saving_lock);
    return;
  }
  current.name = names_as_written(symbol);
  current.saving = must(malloc(sizeof *current.saving));
  is_settled = current.match == MATCH_WHOLE && whole_matches >= wanted_number;
  tell("begun", "");
  if (!saving_begin(current.saving, path, launch, symbol)) end_saving(false);
}

static void note_graph(void) {
  static atomic_flag is_noted = ATOMIC_FLAG_INIT;
  if (!atomic_flag_test_and_set(&is_noted)) note(sightings_path, O_APPEND, text_printf("graph"));
}

static bool goes_into_graph(const ProgramLaunch *launch) {
  CUstreamCaptureStatus status;
  if (!ledger_is_building_graph() || !cuda_open()) return false;
  return !CUDA(cuStreamIsCapturing, launch->config.hStream, &status) ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static void enter_launch(const ProgramLaunch *launch, const char *symbol) {
  current.match = symbol && !is_settled ? wanted_match(symbol) : MATCH_NONE;
  if (current.match != MATCH_NONE && goes_into_graph(launch)) current.match = MATCH_NONE;
  if (current.match == MATCH_NONE) return;
  bool is_wanted = ++any_matches == wanted_number;
  if (current.match == MATCH_WHOLE) is_wanted |= ++whole_matches == wanted_number;
  if (!is_wanted) return;
  uint64_t began = journal_now();
  begin_saving(launch, symbol);
  journal_span(PHASE_PROFILER, began, journal_now());
}

// A launch that the driver refuses does not count.
static void leave_launch(CUresult result) {
  if (result != CUDA_SUCCESS && current.match != MATCH_NONE) {
    any_matches--;
    whole_matches -= current.match == MATCH_WHOLE;
  }
  if (!current.saving) return;
  uint64_t began = journal_now();
  if (result == CUDA_SUCCESS) {
    end_saving(saving_finish(current.saving));
  } else {
    is_settled = false;
    end_saving(fail(FAILURE_ERROR, "the launch failed, with %s", cuda_error_name(result)));
  }
  journal_span(PHASE_PROFILER, began, journal_now());
}

static void notice(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) return code_notice_resource(id, data);
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API) return;
  const CUpti_CallbackData *call = data;
  ProgramLaunch launch;
  bool is_launch = launch_read(id, call, &launch);
  if (call->callbackSite == CUPTI_API_ENTER) {
    quiet_enter_call();
    if (is_launch) enter_launch(&launch, call->symbolName);
    return;
  }
  if (is_launch) leave_launch(call_result(call));
  if (id == CALL(cuGraphLaunch) || id == CALL(cuGraphLaunch_ptsz)) note_graph();
  ledger_notice_exit(id, call);
  code_notice_exit(id, call);
  quiet_leave_call();
}

static void finish(void) { note(sightings_path, O_APPEND, text_printf("%lu", (unsigned long)any_matches)); }

const Part capture_part = {start, notice, finish};
