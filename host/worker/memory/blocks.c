#include "host/worker/memory/blocks.h"

#include "host/worker/memory/clearing.h"
#include "host/worker/memory/host_blocks.h"

#include <string.h>
#include <sys/mman.h>

enum {
  MOST_SPARES = 96,
  IDLE_SHARE = 8,  // spares take at most an eighth of the device,
  SWEEP_SHARE = 2, // or half while a sweep goes from point to point
};

static struct {
  DeviceBlock blocks[MOST_SPARES]; // oldest first
  size_t count, bytes;
  bool is_sweeping;
} spare;

static size_t spare_room(void) { return queue->info.memory / (spare.is_sweeping ? SWEEP_SHARE : IDLE_SHARE); }

static DeviceBlock take_spare(size_t i) {
  DeviceBlock block = spare.blocks[i];
  memmove(&spare.blocks[i], &spare.blocks[i + 1], (--spare.count - i) * sizeof block);
  spare.bytes -= block.bytes;
  return block;
}

static bool release(Address address, size_t bytes) {
  clearing_note(bytes);
  return backend->release(address, bytes);
}

static bool trim_spares(size_t count, size_t bytes) {
  while (spare.count > count || spare.bytes > bytes) {
    DeviceBlock block = take_spare(0);
    if (!release(block.address, block.bytes)) return false;
  }
  return true;
}

static bool shrink_stacks(void) {
  uint64_t freed = 0;
  if (backend->shrink_stacks && !(backend->sync(0) && backend->shrink_stacks(&freed))) return false;
  if (freed) clearing_note(freed);
  return true;
}

static bool give_all_back(void) { return trim_spares(0, 0) && shrink_stacks(); }

bool block_allocate(size_t bytes, bool recycle, Address *address) {
  for (size_t i = spare.count; recycle && i--;) {
    if (spare.blocks[i].bytes != bytes) continue;
    *address = take_spare(i).address;
    return true;
  }
  if (backend->allocate(bytes, address)) return true;
  return failure()->kind == FAILURE_MEMORY && give_all_back() && backend->allocate(bytes, address);
}

bool block_release(Address address, size_t bytes, bool recycle) {
  if (!recycle || bytes > spare_room() || queue->sanitize) return release(address, bytes);
  if (!trim_spares(MOST_SPARES - 1, spare_room() - bytes)) return false;
  spare.blocks[spare.count++] = (DeviceBlock){address, bytes};
  spare.bytes += bytes;
  return true;
}

bool scratch_allocate(size_t bytes, DeviceBlock *block) {
  size_t unit = 4096;
  while (unit * 16 < bytes) unit *= 2;
  DeviceBlock made = {.bytes = round_up(bytes ? bytes : 1, unit)};
  if (!block_allocate(made.bytes, true, &made.address)) return false;
  *block = made;
  return true;
}

bool scratch_release(DeviceBlock *block) {
  DeviceBlock old = *block;
  *block = (DeviceBlock){0};
  return !old.address || block_release(old.address, old.bytes, true);
}

bool blocks_available(uint64_t *bytes) {
  if (!backend->free_memory(bytes)) return false;
  *bytes += spare.bytes;
  return true;
}

bool mailbox_open(size_t bytes, Mailbox *mailbox) {
  void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return fail_errno("mmap");
  HostBlock block;
  if (!host_block_adopt(memory, bytes, true, &block)) return false;
  *mailbox = (Mailbox){block.memory, block.address};
  return true;
}

bool serve_keep_memory(const Switch *request) {
  spare.is_sweeping = request->on;
  return spare.is_sweeping || (trim_spares(MOST_SPARES, spare_room()) && shrink_stacks());
}

bool serve_free_memory(const Plain *request) {
  (void)request;
  return backend->sync(0) && give_all_back() && backend->free_memory(&queue->reply.free_memory);
}
