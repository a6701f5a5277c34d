// Memory on the host that the device can reach. Some systems cannot lock memory that a program has mapped
// itself, and there the driver is asked for some of its own.
#pragma once
#include "host/worker/worker.h"

typedef struct {
  void *memory;
  size_t bytes;
  Address address;
  bool is_drivers;
} HostBlock;

// Takes the mapping. If the driver's memory stands in for it, that has its contents if `keep` is set.
bool host_block_adopt(void *mapping, size_t bytes, bool keep, HostBlock *block);
// The device must be done with it. `unmap` ends a mapping that was adopted as it is.
bool host_block_release(const HostBlock *block, bool (*unmap)(void *mapping, size_t bytes));
