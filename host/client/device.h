// All that the Lua process knows of a device. It outlives the workers that stand behind it.
#pragma once
#include "host/client/output.h"
#include "host/client/recording.h"
#include "host/client/suspects.h"
#include "host/protocol/queue.h"

#include <sys/queue.h>

typedef struct {
  const char *backend;
  int ordinal;
  bool sanitize;
} DeviceChoice;

// What ends with a worker. All zeros while none runs.
typedef struct {
  pid_t process;
  Queue *queue;
  int queue_file;
  DeviceInfo info;
  uint32_t posted, served; // the second as last seen
  bool is_busy;
  Bytes deferred; // requests for cleanup
  Output output;
  Suspects suspects;
  Tools tools;
  Address partials; // scratch for reductions
  bool has_huge_staging, has_all_modules;
} Worker;

typedef struct {
  LIST_HEAD(, Allocation) live; // newest first
  uint64_t made, released;
  size_t live_bytes;
  int open_scopes;
} Allocations;

typedef struct Buffer Buffer;

// Whoever owns the buffers must keep one alive while the changes for it add up to more than 0: as long as
// `holder` lives, or if that is NULL, come what may.
typedef struct {
  void (*keep)(void *context, const Buffer *holder, const Buffer *kept, int change);
  void *context;
} Keeper;

typedef struct {
  DeviceChoice choice;
  Worker worker;
  uint64_t generation;   // from 1; advances whenever a worker ends
  const char *last_loss; // why the last one did: "a fault", for example

  LimitValues limits; // these two are given to each new worker
  bool is_tracing;
  double timeout, deadline;

  Recording recording;
  int open_timings, open_loops;
  uint64_t launches_with_heap; // of kernels that can call malloc or free

  LIST_HEAD(, Module) modules;
  LIST_HEAD(, Builtin) builtins;
  LIST_HEAD(, OpenCapture) captures;
  Allocations allocations;
  Keeper keeper;
  uint64_t pointer_writes;
  LIST_HEAD(, Notes) open_notes; // the innermost first
} Device;

// Something in a worker, which is lost when that worker ends. Zeros are nothing.
typedef struct {
  Handle handle;
  uint64_t generation;
} Remote;

static inline Remote remote_new(const Device *device, Handle handle) {
  return (Remote){handle, device->generation};
}

static inline bool remote_is_live(const Device *device, Remote remote) {
  return remote.generation == device->generation;
}

static inline bool remote_is_lost(const Device *device, Remote remote) {
  return remote.generation && !remote_is_live(device, remote);
}

// Brings memory back from a file when it is next needed: at first, and after a fault.
typedef struct {
  bool (*restore)(void *context);
  void *context;
} Restorer;

static inline bool restorer_call(Restorer restorer) {
  return !restorer.restore || restorer.restore(restorer.context);
}

// Where work is queued, and from where.
typedef struct {
  Device *device;
  Handle stream;
  Site site;
} Origin;

static inline bool device_is_running(const Device *device) { return device->worker.process > 0; }

// Cleanup may synchronise, so it waits until nothing is being recorded or timed.
static inline bool device_holds_cleanup(const Device *device) {
  return device->open_timings || device->recording.is_on;
}
