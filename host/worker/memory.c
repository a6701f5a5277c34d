#include "host/worker/memory.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static void *regions;

static int by_address(const void *left, const void *right) {
  const Region *a = left, *b = right;
  return a->address + a->bytes <= b->address ? -1 : b->address + b->bytes <= a->address;
}

Region *region_add(Address address, size_t bytes) {
  Region *region = must(malloc(sizeof *region));
  *region = (Region){.address = address, .bytes = bytes};
  must(tsearch(region, &regions, by_address));
  return region;
}

void region_remove(Region *region) {
  tdelete(region, &regions, by_address);
  free(region);
}

Region *region_at(Address address) {
  Region **found =
      address + 1 ? tfind(&(Region){.address = address, .bytes = 1}, &regions, by_address) : NULL;
  return found ? *found : NULL;
}

static void list_region(const void *node, VISIT visit, void *list) {
  if (visit == postorder || visit == leaf) bytes_append(list, node, sizeof(Region *));
}

void regions_list(Bytes *list) { twalk_r(regions, list_region, list); }

enum { MOST_SPARES = 32, SPARE_SHARE = 8 }; // spares take at most an eighth of the device

static struct {
  Region blocks[MOST_SPARES]; // oldest first
  size_t count, bytes;
} spare;

static Region take_spare(size_t i) {
  Region block = spare.blocks[i];
  memmove(&spare.blocks[i], &spare.blocks[i + 1], (--spare.count - i) * sizeof block);
  spare.bytes -= block.bytes;
  return block;
}

static bool trim_spares(size_t count, size_t bytes) {
  while (spare.count > count || spare.bytes > bytes) {
    Region block = take_spare(0);
    if (!backend->release(block.address, block.bytes)) return false;
  }
  return true;
}

bool block_allocate(size_t bytes, bool recycle, Address *address) {
  for (size_t i = 0; recycle && i < spare.count; i++) {
    if (spare.blocks[i].bytes != bytes) continue;
    *address = take_spare(i).address;
    return true;
  }
  if (backend->allocate(bytes, address)) return true;
  return failure()->kind == FAILURE_MEMORY && spare.count && trim_spares(0, 0) &&
         backend->allocate(bytes, address);
}

bool block_release(Address address, size_t bytes, bool recycle) {
  size_t room = queue->info.memory / SPARE_SHARE;
  if (!recycle || bytes > room) return backend->release(address, bytes);
  if (!trim_spares(MOST_SPARES - 1, room - bytes)) return false;
  spare.blocks[spare.count++] = (Region){.address = address, .bytes = bytes};
  spare.bytes += bytes;
  return true;
}

bool serve_allocate(const Request *request) {
  const Block *block = (const Block *)request;
  if (!block_allocate(block->bytes, block->recycle, &queue->reply.value)) return false;
  region_add(queue->reply.value, block->bytes);
  return true;
}

bool serve_pin(const Request *request) {
  const Block *block = (const Block *)request;
  void *mapping = queue_map(WORKER_PINNED_FD, block->address, block->bytes);
  if (!mapping) return false;
  if (!backend->pin(mapping, block->bytes, &queue->reply.value)) {
    munmap(mapping, block->bytes);
    return false;
  }
  region_add(queue->reply.value, block->bytes)->mapping = mapping;
  return true;
}

bool serve_release(const Request *request) {
  const Block *block = (const Block *)request;
  Region *found = region_at(block->address), region = *found;
  region_remove(found);
  if (!backend->sync(0)) return false;
  if (!region.mapping) return block_release(region.address, region.bytes, block->recycle);
  return backend->unpin(region.mapping) && queue_discard(region.mapping, region.bytes);
}

bool serve_free_memory(const Request *request) {
  (void)request;
  return backend->sync(0) && trim_spares(0, 0) && backend->free_memory(&queue->reply.value);
}

// Locking the staging area takes milliseconds, which only large transfers win back.
static bool staged_address(const Transfer *transfer, Address *address) {
  enum { WORTH_PINNING = 4 << 20 };
  static Address pinned;
  if (!pinned && transfer->bytes >= WORTH_PINNING && !backend->pin(queue->staging, STAGING_BYTES, &pinned))
    return false;
  *address = (pinned ? pinned : (uintptr_t)queue->staging) + transfer->staged_at;
  return true;
}

bool serve_upload(const Request *request) {
  const Transfer *transfer = (const Transfer *)request;
  Address from = (uintptr_t)transfer->data;
  if (transfer->staged_at >= 0 && !staged_address(transfer, &from)) return false;
  return submit_copy(transfer->address, from, transfer->bytes) && backend->sync(0);
}

bool serve_download(const Request *request) {
  const Transfer *transfer = (const Transfer *)request;
  Address to;
  return staged_address(transfer, &to) && submit_copy(to, transfer->address, transfer->bytes) &&
         backend->sync(0);
}
