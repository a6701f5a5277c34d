// Copies of regions, to put back after work has changed them.
#pragma once
#include "host/worker/memory.h"

typedef struct {
  Address original, copy;
  size_t bytes;
  void *spilled; // the copy's host memory, if the device had no room
  bool is_read;  // by the work, so that its contents can change what the work does
  bool changed;
} Saved;

typedef struct {
  Bytes saved;
} Snapshot;

bool snapshot_add(Snapshot *snapshot, const Region *region);
// Compares on the device. Until this is called, everything counts as changed.
bool snapshot_find_changes(Snapshot *snapshot, const Tools *tools);
// Queues the restoring of what changed, or with `only_read` of that part of it which the work reads.
// With `tools` it leaves the cache as undisturbed as it can.
bool snapshot_restore(const Snapshot *snapshot, bool only_read, const Tools *tools);
// Of what snapshot_restore would restore.
size_t snapshot_bytes(const Snapshot *snapshot, bool only_read, size_t *regions);
bool snapshot_free(Snapshot *snapshot);
