// What a device must provide. All else in the worker is the same for the GPU and the CPU.
#pragma once
#include "host/protocol/requests.h"

// For a device that runs behind the host: without these, work is simply submitted again.
typedef struct {
  // With `stamp_events`, the script's events get their times from the graph too.
  bool (*build)(Work work, bool stamp_events, void **graph);
  bool (*launch)(void *graph);
  bool (*destroy)(void *graph);
  // Holds back the default stream, so that the host's cost of queuing work stays out of its time.
  bool (*close_gate)(void);
  // `held` is false if the gate had to be opened early, or could not be used.
  bool (*open_gate)(bool *held);
} Replay;

// One run of the work for counting: what comes before it, and the run itself.
typedef struct {
  bool (*prepare)(void *context);
  bool (*run)(void *context);
  void *context;
} Pass;

// For a device that host functions can queue work on.
typedef struct {
  // Before the first library is loaded.
  bool (*admit)(void);
  // Gives what `load` would have, for the module that a kernel of a library belongs to.
  bool (*module_of)(void *function, void **module);
  // Runs the work, after `prepare` each time, and sets its host functions' ways and operations.
  bool (*study)(Work work, bool (*prepare)(void *context), void *context);
} Hosting;

// A view into the hardware, for a device that has one.
typedef struct {
  // Makes ordinary the lines of the cache that earlier work has asked it to keep.
  bool (*release_cache)(void);
  // `names` follow one another, each ending with NUL.
  bool (*count)(const char *names, size_t count, const Pass *pass, double *values);
  // Of an idle device: removes what traces and counters left in the driver, which slows launches.
  bool (*withdraw)(void);
  void (*watch)(bool on);
  void (*conditions)(Conditions *conditions);
  bool (*energy)(double *joules_so_far);
} Sensors;

typedef struct {
  const char *name;

  bool (*describe)(int ordinal, DeviceInfo *info);
  bool (*open)(void);

  bool (*free_memory)(uint64_t *bytes);
  bool (*allocate)(size_t bytes, Address *address);
  bool (*release)(Address address, size_t bytes);
  bool (*pin)(void *memory, size_t bytes, Address *address);
  bool (*unpin)(void *memory);
  // Optional, these two, for where `pin` fails: host memory that is pinned from the start.
  bool (*allocate_host)(size_t bytes, void **memory, Address *address);
  bool (*release_host)(void *memory);
  // Optional, for a device that can tell: how many blocks kernels have taken with malloc.
  size_t (*heap_blocks)(void);
  // Optional, these two. Sets the limits that are not 0, and then gives all as they stand.
  bool (*limit)(LimitValues *values);
  // Of an idle device: gives back the memory that kernels' stacks have grown to beyond their limit.
  bool (*shrink_stacks)(uint64_t *freed_bytes);

  // For a device whose DescriptorLimits say that it has them. It is done with one that is dropped.
  bool (*make_descriptor)(const DescriptorSpec *spec, MadeDescriptor *made);
  bool (*drop_descriptor)(Handle descriptor);

  bool (*load)(const void *image, size_t size, void **module);
  bool (*unload)(void *module);
  bool (*function)(void *module, const char *symbol, void **function, int *max_threads);
  // A variable that the compiler dropped has address 0.
  bool (*global)(void *module, const char *symbol, Address *address, size_t *bytes);
  // Optional: a symbol for `global` that spans the variables which have none of their own.
  const char *unnamed_globals;
  bool (*occupancy)(void *function, const Shape *shape, int *blocks_per_sm);

  bool (*create)(ObjectKind kind, Handle *handle);
  bool (*destroy)(ObjectKind kind, Handle handle);
  bool (*submit)(const Request *work);
  // Of one stream, or with 0 of all.
  bool (*sync)(Handle stream);
  // Waits for both events.
  bool (*elapsed)(Handle start, Handle stop, double *seconds);

  bool (*trace)(bool on);
  // Of an idle device: appends a TraceRecord for all work since the last call.
  bool (*take_trace)(Bytes *records);

  const Replay *replay;
  const Sensors *sensors;
  const Hosting *hosting;
} Backend;
