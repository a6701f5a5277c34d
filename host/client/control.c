#include "host/client/control.h"

#include "host/client/link.h"

#include <string.h>

enum { DEFAULT_PRINTF_BYTES = 128 << 20 }; // the driver takes it only once a kernel that prints is loaded

Device device_new(void) {
  return (Device){.choice.backend = "cuda", .generation = 1, .limits.printf = DEFAULT_PRINTF_BYTES};
}

bool device_choose(Device *device, DeviceChoice choice) {
  if (!recording_allows(&device->recording, "changes the device")) return false;
  bool same = strcmp(choice.backend, device->choice.backend) == 0 && choice.ordinal == device->choice.ordinal;
  if (!same) link_close(device, "a change of device");
  device->choice = choice;
  return true;
}

void device_shutdown(Device *device) { link_close(device, "the end of the program"); }

bool device_describe_first(DeviceInfo *info) {
  Device first = device_new();
  bool ok = link_describe(&first);
  *info = first.worker.info;
  device_shutdown(&first);
  return ok;
}

const DeviceInfo *device_info(Device *device) { return link_open(device) ? &device->worker.info : NULL; }

bool device_startup(Device *device, double *driver_seconds, double *context_seconds) {
  if (!link_open(device) || !link_await(device, link_ticket(device))) return false;
  *driver_seconds = device->worker.queue->driver_seconds;
  *context_seconds = device->worker.queue->context_seconds;
  return true;
}

bool device_sync(Device *device) {
  return recording_admits(&device->recording, REQUEST_SYNC) && link_sync(device);
}

bool device_clean_up(Device *device) { return link_force_clean_up(device); }

bool device_free_memory(Device *device, uint64_t *bytes) {
  const Reply *reply = link_call_when_idle(device, MAKE_REQUEST(FREE_MEMORY));
  if (reply) *bytes = reply->free_memory;
  return reply != NULL;
}

bool device_keep_memory(Device *device, bool on) {
  if (!device_is_running(device)) return true;
  return link_clean_up(device) && link_post(device, MAKE_REQUEST(KEEP_MEMORY, .on = on));
}

bool device_limit(Device *device, LimitValues *values) {
  const Reply *reply = link_call_when_idle(device, MAKE_REQUEST(LIMIT, .values = *values));
  if (!reply) return false;
  if (values->stack) device->limits.stack = values->stack;
  if (values->heap) device->limits.heap = values->heap;
  if (values->printf) device->limits.printf = values->printf;
  *values = reply->limits;
  return true;
}

void device_set_timeout(Device *device, double seconds, double deadline) {
  device->timeout = seconds;
  device->deadline = deadline;
}

bool device_watch(Device *device, bool on) {
  if (!on && !device_is_running(device)) return true;
  return link_post(device, MAKE_REQUEST(WATCH, .on = on));
}

bool device_conditions(Device *device, Conditions *conditions) {
  const Reply *reply = link_call(device, MAKE_REQUEST(CONDITIONS));
  if (reply) *conditions = reply->conditions;
  return reply != NULL;
}
