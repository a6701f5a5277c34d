// All memory that kernels can reach: buffers, pinned buffers and the variables of modules.
#pragma once
#include "host/worker/worker.h"

typedef struct {
  Address address;
  size_t bytes;
  uint64_t serial; // in order of making
  Label label;
  void *mapping;   // of a pinned buffer
  bool is_drivers; // that memory is, and not the file that Lua shares
  bool is_scoped;  // made inside a sweep, which frees it
  bool is_from_malloc;
  size_t guard_bytes; // at each end, or 0
  size_t guard_position;
  bool is_chosen; // scratch for guards.c
  unsigned marks; // scratch for whoever lists the regions
} Region;

Region *region_add(Address address, size_t bytes);
void region_remove(Region *region);
// The region that holds the address, or NULL.
Region *region_at(Address address);
// The same, or else the region that ends there.
Region *region_pointed_to(Address address);
// Appends a pointer to each region, in order of address, and clears their marks.
void regions_list(Bytes *list);
void regions_clear_marks(void);
// Counts the regions that have been removed.
uint64_t regions_removed(void);
