#include "host/client/buffer.h"

#include "host/client/link.h"
#include "host/client/transfer.h"

#include <stdlib.h>
#include <string.h>

bool buffer_address(Buffer *buffer, Address *address) {
  if (!allocation_address(&buffer->root->allocation, address)) return false;
  *address += buffer->offset;
  return true;
}

bool buffer_read(Buffer *buffer, size_t at, size_t bytes, void *to) {
  const Allocation *allocation = &buffer->root->allocation;
  Device *device = allocation->device;
  Address address;
  if (!allocation_check(allocation) || !recording_admits(&device->recording, REQUEST_DOWNLOAD)) return false;
  if (allocation->is_pinned && !link_sync(device)) return false;
  if (!allocation->host)
    return buffer_address(buffer, &address) && transfer_down(device, to, address + at, bytes);
  memcpy(to, allocation->host + buffer->offset + at, bytes);
  return true;
}

bool buffer_remember(Buffer *buffer, size_t at, size_t bytes) {
  if (!bytes) return true;
  void *held = must(malloc(bytes));
  bool ok = buffer_read(buffer, at, bytes, held);
  if (ok) variable_remember(buffer->root->allocation.variable, buffer->offset + at, bytes, held, bytes);
  free(held);
  return ok;
}

bool buffer_free(Buffer *buffer) {
  Device *device = buffer_device(buffer);
  if (buffer->root != buffer)
    return fail(FAILURE_ERROR, "a slice or view owns no memory; free the buffer that it came from");
  if (buffer->allocation.variable) return fail(FAILURE_ERROR, "a module's variable cannot be freed");
  if (!recording_allows(&device->recording, "frees a buffer")) return false;
  allocation_release(&buffer->allocation, ALLOCATION_FREED);
  return link_force_clean_up(device);
}
