// Making and freeing the script's buffers, and moving data to and from them.
#include "host/worker/memory/blocks.h"
#include "host/worker/memory/guards.h"
#include "host/worker/memory/host_blocks.h"
#include "host/worker/memory/vigil.h"
#include "host/worker/submit.h"

static size_t block_bytes(size_t bytes, size_t guard_bytes) {
  return guard_bytes ? round_up(bytes, GUARD_ALIGNMENT) + 2 * guard_bytes : bytes;
}

static Region *add_buffer(Address address, size_t bytes, Label label, bool is_scoped) {
  Region *region = region_add(address, bytes);
  region->label = label;
  region->is_scoped = is_scoped;
  return region;
}

bool serve_allocate(const Allocate *request) {
  size_t guard_bytes = guard_bytes_for(&request->label);
  Address start;
  if (!block_allocate(block_bytes(request->bytes, guard_bytes), request->is_scoped, &start)) return false;
  queue->reply.buffer = start + guard_bytes;
  guards_add(add_buffer(start + guard_bytes, request->bytes, request->label, request->is_scoped),
             guard_bytes);
  return true;
}

bool serve_pin(const Pin *request) {
  void *mapping = queue_map(WORKER_PINNED_FD, request->offset, request->bytes);
  HostBlock block;
  if (!mapping || !host_block_adopt(mapping, request->bytes, true, &block)) return false;
  Region *region = add_buffer(block.address, request->bytes, request->label, request->is_scoped);
  region->mapping = block.memory;
  region->is_drivers = block.is_drivers;
  queue->reply.pinned.address = block.address;
  queue->reply.pinned.is_shared = !block.is_drivers;
  return true;
}

static bool release(Region *found) {
  Region region = *found;
  guards_remove(found);
  region_remove(found);
  if (region.mapping)
    return host_block_release(&(HostBlock){region.mapping, region.bytes, region.address, region.is_drivers},
                              queue_discard);
  return block_release(region.address - region.guard_bytes, block_bytes(region.bytes, region.guard_bytes),
                       region.is_scoped);
}

bool serve_release(const Release *request) {
  Region *region = region_at(request->address);
  bool ok = vigil_sync_now();
  if (!ok && failure()->kind == FAILURE_FAULT) return false;
  return AND_CLEAN_UP(ok, release(region));
}

// Locking the staging area takes milliseconds, which only large transfers win back. Where it is refused, the
// driver copies by way of memory of its own.
static bool staged_address(const Transfer *request, Address *address) {
  enum { WORTH_PINNING = 4 << 20 };
  static Address pinned;
  static bool has_tried;
  if (!has_tried && request->bytes >= WORTH_PINNING) {
    has_tried = true;
    if (!backend->pin(queue->staging, STAGING_BYTES, &pinned) && ends_worker(failure()->kind)) return false;
  }
  *address = (pinned ? pinned : (uintptr_t)queue->staging) + request->staged_at;
  return true;
}

bool serve_upload(const Transfer *request) {
  Address from = (uintptr_t)request->data;
  if (request->staged_at >= 0 && !staged_address(request, &from)) return false;
  return submit_copy(request->address, from, request->bytes) && vigil_sync();
}

bool serve_download(const Transfer *request) {
  Address to;
  return staged_address(request, &to) && submit_copy(to, request->address, request->bytes) && vigil_sync();
}
