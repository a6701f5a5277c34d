#include "host/client/allocation.h"

#include "host/client/link.h"
#include "host/client/pinned.h"

#include <sys/mman.h>

// An empty buffer still has an address of its own.
static size_t footprint(const Allocation *allocation) { return allocation->bytes ? allocation->bytes : 1; }

static bool ask_for_address(Allocation *allocation) {
  const Request *pin = MAKE_REQUEST(PIN, .offset = allocation->offset, .bytes = footprint(allocation),
                                    .label = allocation->label, .is_scoped = allocation->recycle);
  const Request *allocate = MAKE_REQUEST(ALLOCATE, .bytes = footprint(allocation), .label = allocation->label,
                                         .is_scoped = allocation->recycle);
  const Reply *reply = link_call(allocation->device, allocation->host ? pin : allocate);
  if (!reply) return false;
  allocation->address =
      remote_new(allocation->device, allocation->host ? reply->pinned.address : reply->buffer);
  if (allocation->host && !reply->pinned.is_shared) { // the worker has moved it into memory of the driver's
    queue_discard(allocation->host, footprint(allocation));
    allocation->host = NULL;
  }
  return true;
}

bool allocation_make(Allocation *allocation, Device *device, size_t bytes, bool pinned, Label label) {
  Allocations *all = &device->allocations;
  if (!recording_admits(&device->recording, REQUEST_ALLOCATE)) return false;
  if (!link_open(device) || !link_clean_up(device)) return false;
  *allocation =
      (Allocation){.device = device, .bytes = bytes, .recycle = all->open_scopes > 0, .label = label};
  allocation->is_pinned = pinned;
  if (pinned && !(allocation->host = pinned_map(footprint(allocation), &allocation->offset))) return false;
  if (!ask_for_address(allocation)) {
    if (pinned) queue_discard(allocation->host, footprint(allocation));
    return false;
  }
  allocation->state = ALLOCATION_LIVE;
  allocation->serial = ++all->made;
  all->live_bytes += bytes;
  LIST_INSERT_HEAD(&all->live, allocation, link);
  return true;
}

void allocation_of_variable(Allocation *allocation, Variable *variable) {
  *allocation = (Allocation){.device = variable->module->device,
                             .state = ALLOCATION_LIVE,
                             .bytes = variable->bytes,
                             .variable = variable};
}

static bool is_on_device(const Allocation *allocation) {
  return remote_is_live(allocation->device, allocation->address);
}

bool allocation_check(const Allocation *allocation) {
  if (allocation->state == ALLOCATION_EXPIRED)
    return fail(FAILURE_ERROR, "the buffer was freed when the sweep's point or group that made it ended");
  if (allocation->state != ALLOCATION_LIVE) return fail(FAILURE_ERROR, "the buffer has been freed");
  if (is_on_device(allocation) || allocation->host || allocation->variable) return true;
  return fail(FAILURE_LOST, "the buffer was lost with the device's memory, after %s; make it again",
              allocation->device->last_loss);
}

bool allocation_address(Allocation *allocation, Address *address) {
  if (!allocation_check(allocation)) return false;
  if (allocation->variable) return variable_address(allocation->variable, address);
  if (!is_on_device(allocation) && !ask_for_address(allocation)) return false;
  *address = allocation->address.handle;
  return true;
}

void allocation_release(Allocation *allocation, AllocationState why) {
  if (allocation->state != ALLOCATION_LIVE || allocation->variable) return;
  Device *device = allocation->device;
  bool on_device = is_on_device(allocation);
  if (on_device) link_defer(device, MAKE_REQUEST(RELEASE, .address = allocation->address.handle));
  // A worker that has the pages discards them itself, once queued work is done.
  if (allocation->host && on_device)
    munmap(allocation->host, footprint(allocation));
  else if (allocation->host)
    queue_discard(allocation->host, footprint(allocation));
  allocation->state = why;
  device->allocations.live_bytes -= allocation->bytes;
  device->allocations.released++;
  LIST_REMOVE(allocation, link);
}

uint64_t allocation_epoch(const Device *device) { return device->allocations.released + device->generation; }

bool allocation_explain_shortage(Device *device, size_t bytes) {
  const Reply *reply = link_call(device, MAKE_REQUEST(FREE_MEMORY));
  if (!reply) return false;
  return fail(FAILURE_MEMORY, "out of device memory: asked for %s, and %s of %s is free",
              byte_size((double)bytes).text, byte_size((double)reply->free_memory).text,
              byte_size((double)device->worker.info.memory).text);
}

size_t allocations_count(const Device *device, uint64_t first, uint64_t end, bool with_pinned) {
  size_t count = 0;
  const Allocation *each;
  LIST_FOREACH(each, &device->allocations.live, link) {
    if (each->serial < first) break;
    count += each->serial < end && is_on_device(each) && (with_pinned || !each->is_pinned);
  }
  return count;
}
