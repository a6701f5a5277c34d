#include "host/worker/memory/placements.h"

#include "host/worker/memory/clearing.h"

#include <stdlib.h>

typedef struct Placement {
  void *native;
  size_t regions, bytes;
} Placement;

bool serve_place(const PlaceRanges *request) {
  const Bytes *ranges = request_attachment();
  if (!ranges) return false;
  Placement made = {.regions = COUNT_IN(SavedRange, ranges)};
  if (!backend->placing->place((const SavedRange *)ranges->data, made.regions, &made.native)) return false;
  Placement *placement = must(malloc(sizeof *placement));
  *placement = made;
  FOR_EACH_IN(SavedRange, range, ranges) {
    Region *region = region_add(range->address, range->bytes);
    region->label = request->label;
    region->placement = placement;
    placement->bytes += range->bytes;
  }
  return true; // NOLINT(clang-analyzer-unix.Malloc): there is at least one range
}

bool placement_leave(Placement *placement) {
  if (--placement->regions) return true;
  void *native = placement->native;
  clearing_note(placement->bytes);
  free(placement);
  return backend->placing->unplace(native);
}
