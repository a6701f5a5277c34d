#include "host/worker/regions.h"

#include "host/base/tree.h"

#include <stdlib.h>

static void *regions;
static uint64_t added, removed;

static int by_address(const void *left, const void *right) {
  const Region *a = left, *b = right;
  return a->address + a->bytes <= b->address ? -1 : b->address + b->bytes <= a->address;
}

Region *region_add(Address address, size_t bytes) {
  Region *region = must(malloc(sizeof *region));
  *region = (Region){.address = address, .bytes = bytes, .serial = ++added};
  must(tsearch(region, &regions, by_address));
  return region;
}

void region_remove(Region *region) {
  tdelete(region, &regions, by_address);
  free(region);
  removed++;
}

uint64_t regions_removed(void) { return removed; }

Region *region_at(Address address) {
  if (address == UINT64_MAX) return NULL;
  Region **found = tfind(&(Region){.address = address, .bytes = 1}, &regions, by_address);
  return found ? *found : NULL;
}

Region *region_pointed_to(Address address) {
  Region *region = region_at(address);
  return region ? region : region_at(address - 1);
}

void regions_list(Bytes *list) {
  tree_list(regions, list);
  FOR_EACH_IN(Region *, region, list) (*region)->marks = 0;
}

void regions_clear_marks(void) {
  Bytes all = {0};
  regions_list(&all);
  bytes_free(&all);
}
