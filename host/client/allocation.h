// The memory behind a buffer: on the device, pinned on the host, or a module's variable.
#pragma once
#include "host/client/module.h"

typedef enum { ALLOCATION_NONE, ALLOCATION_LIVE, ALLOCATION_FREED, ALLOCATION_EXPIRED } AllocationState;

// Starts as zeros, and must not move while it is live.
typedef struct Allocation {
  LIST_ENTRY(Allocation) link;
  Device *device;
  AllocationState state;
  size_t bytes;
  Remote address;
  uint64_t serial; // in order of making
  bool recycle;
  Label label;
  bool is_pinned;
  char *host;      // of pinned memory that Lua shares with the worker,
  uint64_t offset; // and its place in their file
  Variable *variable;
} Allocation;

bool allocation_make(Allocation *allocation, Device *device, size_t bytes, bool pinned, Label label);
void allocation_of_variable(Allocation *allocation, Variable *variable);
// Fails, saying why, if the memory is gone.
bool allocation_check(const Allocation *allocation);
// The same, and gives its address on the device as it now runs.
bool allocation_address(Allocation *allocation, Address *address);
// Can be repeated. The device hears of it with the next deferred cleanup.
void allocation_release(Allocation *allocation, AllocationState why);
// Advances whenever an allocation is released or lost.
uint64_t allocation_epoch(const Device *device);
// Fails with how much was asked and how much is free.
bool allocation_explain_shortage(Device *device, size_t bytes);
// Counts those from serial `first` up to `end` whose memory is usable on the device.
size_t allocations_count(const Device *device, uint64_t first, uint64_t end, bool with_pinned);
