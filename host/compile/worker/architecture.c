#include "host/compile/worker/architecture.h"

#include "host/base/generations.h"
#include "host/compile/worker/nvrtc.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  long number; // 86
  char suffix; // 'a' for one chip alone, 'f' for its family, or NUL
  bool is_ptx;
} Code;

static Code read_code(const char *name) {
  char *end;
  long number = strtol(name + strcspn(name, "0123456789"), &end, 10);
  return (Code){number, *end, starts_with(name, "compute")};
}

static bool runs_on(Code code, Code device) {
  if (code.suffix == 'a') return code.number == device.number;
  bool is_portable = code.is_ptx && !code.suffix;
  return is_portable ? code.number <= device.number : architecture_runs((int)device.number, (int)code.number);
}

// Machine code comes before PTX, and then the newest and the most specific.
static long merit(Code code) { return !code.is_ptx * 100000L + code.number * 2 + (code.suffix != 0); }

static const NamedText *best_for(const CompileJob *job, const char *device) {
  const NamedText *best = NULL;
  FOR_EACH(each, job->codes) {
    Code code = read_code(each->name);
    if (runs_on(code, read_code(device)) && (!best || merit(code) > merit(read_code(best->name))))
      best = each;
  }
  return best;
}

static bool refuse(const CompileJob *job) {
  Bytes list = {0};
  FOR_EACH(code, job->codes) bytes_printf(&list, "%s%s", list.size ? ", " : "", code->name);
  failure_set(
      FAILURE_COMPILE,
      "the flags give code for %1$s, and the device, an %2$s, can run none of that; leave them out, or add "
      "-arch=%2$s",
      list.data, job->device_arch);
  bytes_free(&list);
  return false;
}

static bool pick_code(CompileJob *job) {
  text_set(&job->machine, job->arch);
  if (!job->codes.count) return true;
  const NamedText *best = job->device_arch ? best_for(job, job->device_arch) : NULL;
  if (!best && job->device && !job->translate) return refuse(job);
  if (best) text_set(&job->machine, job->device_arch);
  if (!best) best = best_for(job, job->arch);
  if (!best) return true;
  // What the driver would do with PTX is done here, so that the registers reported are those that run.
  Code code = read_code(best->name);
  if (!code.is_ptx || code.suffix) text_set(&job->machine, code.is_ptx ? best->text : best->name);
  text_set(&job->arch, best->text);
  return true;
}

// A card that is newer than the toolkit still runs the code for an earlier one of its generation.
static void suit_toolkit(CompileJob *job) {
  if (!job->device || strcmp(job->machine, job->device_arch) != 0) return;
  int device = architecture_number(job->device_arch);
  int nearest = device % 10 ? nvrtc_nearest_arch(device) : 0;
  if (!nearest) return;
  free(job->machine);
  job->machine = text_printf("sm_%d", nearest);
  if (strcmp(job->arch, job->device_arch) == 0) text_set(&job->arch, job->machine);
}

bool architecture_settle(CompileJob *job) {
  if (!pick_code(job)) return false;
  suit_toolkit(job);
  return true;
}
