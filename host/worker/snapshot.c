#include "host/worker/snapshot.h"

#include "host/base/process.h"

#include <stdlib.h>
#include <sys/mman.h>

static bool spill(Saved *saved) {
  saved->spilled = mmap(NULL, saved->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (saved->spilled != MAP_FAILED) {
    if (saved->bytes < host_memory_available() && backend->pin(saved->spilled, saved->bytes, &saved->copy))
      return true;
    munmap(saved->spilled, saved->bytes);
  }
  return fail(FAILURE_MEMORY,
              "neither the device nor the host has room for a copy of %s that the work may write, which each "
              "sample must start from; use less data, or time a single run with gpu.time",
              byte_size((double)saved->bytes).text);
}

bool snapshot_add(Snapshot *snapshot, const Region *region) {
  Saved saved = {.original = region->address, .bytes = region->bytes, .changed = true};
  saved.is_read = region->access & ACCESS_READ;
  if (!block_allocate(saved.bytes, true, &saved.copy) &&
      !(failure()->kind == FAILURE_MEMORY && spill(&saved)))
    return false;
  bytes_append(&snapshot->saved, &saved, sizeof saved);
  return submit_copy(saved.copy, saved.original, saved.bytes);
}

bool snapshot_find_changes(Snapshot *snapshot, const Tools *tools) {
  size_t count = COUNT_IN(Saved, &snapshot->saved), bytes = count * sizeof(uint32_t);
  Saved *saved = (Saved *)snapshot->saved.data;
  Address flags;
  if (!count) return true;
  if (!block_allocate(bytes, true, &flags)) return false;
  Fill clear = {REQUEST(FILL, Fill), .to = flags, .count = bytes, .width = 1};
  bool ok = backend->submit(&clear.head);
  for (size_t i = 0; ok && i < count; i++)
    ok = SUBMIT_TOOL(tools->differ, saved[i].bytes, saved[i].original, saved[i].copy, saved[i].bytes,
                     flags + i * sizeof(uint32_t));
  uint32_t *differs = must(calloc(count, sizeof *differs));
  ok = ok && submit_copy((uintptr_t)differs, flags, bytes) && backend->sync(0) &&
       block_release(flags, bytes, true);
  for (size_t i = 0; ok && i < count; i++) saved[i].changed = differs[i];
  free(differs);
  return ok;
}

static bool is_due(const Saved *saved, bool only_read) {
  return saved->changed && (saved->is_read || !only_read);
}

bool snapshot_restore(const Snapshot *snapshot, bool only_read, const Tools *tools) {
  enum { LARGEST_CONSTANT = 64 << 10 }; // kernels cannot write __constant__ memory
  FOR_EACH_IN(Saved, saved, &snapshot->saved) {
    if (!is_due(saved, only_read)) continue;
    bool ok = tools && saved->bytes > LARGEST_CONSTANT
                  ? SUBMIT_TOOL(tools->restore, saved->bytes, saved->original, saved->copy, saved->bytes)
                  : submit_copy(saved->original, saved->copy, saved->bytes);
    if (!ok) return false;
  }
  return true;
}

size_t snapshot_bytes(const Snapshot *snapshot, bool only_read, size_t *regions) {
  size_t bytes = 0;
  FOR_EACH_IN(Saved, saved, &snapshot->saved) {
    if (!is_due(saved, only_read)) continue;
    bytes += saved->bytes;
    if (regions) ++*regions;
  }
  return bytes;
}

bool snapshot_free(Snapshot *snapshot) {
  bool ok = backend->sync(0);
  FOR_EACH_IN(Saved, saved, &snapshot->saved) {
    ok = ok &&
         (saved->spilled ? backend->unpin(saved->spilled) : block_release(saved->copy, saved->bytes, true));
    if (saved->spilled) munmap(saved->spilled, saved->bytes);
  }
  bytes_free(&snapshot->saved);
  return ok;
}

bool serve_save(const Request *request) {
  Snapshot snapshot = {0};
  const Address *addresses = (const Address *)queue->staging;
  for (uint64_t i = 0; i < ((const Subject *)request)->value; i++) {
    if (!snapshot_add(&snapshot, region_at(addresses[i])))
      return AND_CLEAN_UP(false, snapshot_free(&snapshot));
  }
  Snapshot *kept = must(malloc(sizeof *kept));
  *kept = snapshot;
  queue->reply.value = (uintptr_t)kept;
  return true;
}

static Snapshot *subject_of(const Request *request) {
  return (Snapshot *)(uintptr_t)((const Subject *)request)->value;
}

bool serve_restore(const Request *request) { return snapshot_restore(subject_of(request), false, NULL); }

bool serve_forget(const Request *request) {
  bool ok = snapshot_free(subject_of(request));
  free(subject_of(request));
  return ok;
}
