// All memory that kernels can reach: buffers, pinned buffers and the variables of modules.
#pragma once
#include "host/worker/worker.h"

typedef struct {
  Address address;
  size_t bytes;
  void *mapping;   // of a pinned buffer
  unsigned access; // scratch for reach.c
} Region;

Region *region_add(Address address, size_t bytes);
void region_remove(Region *region);
// The region that holds the address, or NULL.
Region *region_at(Address address);
// Appends a pointer to each region, in order of address.
void regions_list(Bytes *list);

// With `recycle`, blocks of the same size are reused: the driver takes longer over one than a short kernel
// does.
bool block_allocate(size_t bytes, bool recycle, Address *address);
// The device must be done with it.
bool block_release(Address address, size_t bytes, bool recycle);
