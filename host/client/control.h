// Choosing a device, asking about it, and setting it up.
#pragma once
#include "host/client/device.h"

// The first GPU, with no worker yet.
Device device_new(void);
// Ends the running worker if the choice is another; its buffers are lost.
bool device_choose(Device *device, DeviceChoice choice);
void device_shutdown(Device *device);
// Makes no context, which would disturb whoever uses a GPU.
bool device_describe_first(DeviceInfo *info);

// Starts a worker unless one runs. NULL on failure.
const DeviceInfo *device_info(Device *device);
// How long the worker took to start the driver, and to make its context.
bool device_startup(Device *device, double *driver_seconds, double *context_seconds);
// Waits for all work, if there is any.
bool device_sync(Device *device);
// Frees what has been released, even during a timing.
bool device_clean_up(Device *device);

bool device_free_memory(Device *device, uint64_t *bytes);
// While on, the worker holds on to more of what it has used, for the next point of a sweep.
bool device_keep_memory(Device *device, bool on);
// Sets the limits that are not 0, and gives all as they then stand. They last through faults and changes of
// device.
bool device_limit(Device *device, LimitValues *values);
// The worker is killed if a wait for the script's kernels sees no run finish for `seconds`, or goes on past
// `deadline` by clock_now. 0 is no limit.
void device_set_timeout(Device *device, double seconds, double deadline);

bool device_watch(Device *device, bool on);
// The worst since the watch began.
bool device_conditions(Device *device, Conditions *conditions);
