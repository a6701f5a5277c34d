#include "host/client/measurement.h"

#include "host/client/builtins.h"
#include "host/client/link.h"

#include <string.h>

enum { MOST_EXPLAINED = 10000 };

bool measurement_begin(Measurement *measurement, Device *device) {
  Checkpoint *checkpoint = measurement->checkpoint;
  if (!recording_allows(&device->recording, "calls gpu.bench")) return false;
  if (measurement->method.explains && device->is_tracing)
    return fail(FAILURE_ERROR, "work cannot be explained during a trace, since both need the profiler");
  if (!link_sync(device) || !link_post(device, MAKE_REQUEST(RECORDING, .on = true))) return false;
  device->recording = (Recording){.is_on = true, .generation = device->generation};
  checkpoint->device = device;
  notes_open(&checkpoint->notes, device);
  return true;
}

static bool check_recording(const Device *device) {
  if (device->recording.generation != device->generation)
    return fail(FAILURE_ERROR, "the recorded work was lost after %s", device->last_loss);
  if (device->recording.operations) return true;
  return fail(FAILURE_ERROR, "the timed function queued no work. A launch takes two calls: kernel { grid = "
                             "..., block = ... }(arguments)");
}

bool measurement_take(Measurement *measurement, const char *const *counters) {
  Device *device = measurement->checkpoint->device;
  Method *method = &measurement->method;
  if (!check_recording(device) || !builtins_load_tools(device)) return false;
  if (method->explains && device->recording.operations > MOST_EXPLAINED)
    return fail(FAILURE_ERROR, "at most %d operations can be explained at once; give one step of the loop",
                MOST_EXPLAINED);
  Bytes names = {0};
  for (; counters[method->counter_count]; method->counter_count++)
    bytes_append(&names, counters[method->counter_count], strlen(counters[method->counter_count]) + 1);
  const Reply *reply =
      link_call_with(device, MAKE_REQUEST(MEASURE, .method = *method), &names, &measurement->samples);
  bytes_free(&names);
  if (!reply) return false;
  link_note_idle(device);
  measurement->measured = reply->measured;
  if (method->keeps_checkpoint)
    measurement->checkpoint->memory = remote_new(device, reply->measured.checkpoint);
  return true;
}

bool measurement_end(Measurement *measurement, bool has_failed) {
  Checkpoint *checkpoint = measurement->checkpoint;
  Device *device = checkpoint->device;
  if (!device) return true;
  bytes_free(&measurement->samples);
  notes_close(&checkpoint->notes);
  device->recording = (Recording){0};
  bool ok = !device_is_running(device) || link_post(device, MAKE_REQUEST(RECORDING, .on = false));
  if (has_failed || !ok)
    notes_undo(&checkpoint->notes);
  else
    ok = notes_confirm(&checkpoint->notes);
  if (has_failed || !ok || !measurement->method.keeps_checkpoint) checkpoint_drop(checkpoint);
  return ok;
}
