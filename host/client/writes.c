#include "host/client/writes.h"

#include "host/client/link.h"
#include "host/client/notes.h"
#include "host/client/operations.h"
#include "host/client/transfer.h"

#include <string.h>

static bool upload(Buffer *buffer, size_t at, Contents contents) {
  const Allocation *allocation = &buffer->root->allocation;
  Address address;
  if (allocation->is_pinned && !link_sync(allocation->device)) return false;
  if (!allocation->host)
    return buffer_address(buffer, &address) &&
           transfer_up(allocation->device, address + at, contents.data, contents.bytes);
  memcpy(allocation->host + buffer->offset + at, contents.data, contents.bytes);
  return true;
}

// The contents stand over and over in `bytes` from byte `at`.
static void take_note(Buffer *buffer, size_t at, size_t bytes, Contents contents) {
  Buffer *root = buffer->root;
  size_t begin = buffer->offset + at;
  notes_before_write(buffer);
  if (root->allocation.variable)
    variable_remember(root->allocation.variable, begin, bytes, contents.data, contents.bytes);
  size_t step = contents.pointers.count ? contents.bytes : bytes;
  for (size_t offset = begin; offset < begin + bytes; offset += step)
    pointees_replace(root, offset, step, contents.pointers);
}

bool buffer_write(Buffer *buffer, size_t at, Contents contents) {
  const char *action = "writes a buffer from Lua (b:copy from a gpu.pinned buffer would do)";
  if (!allocation_check(&buffer->root->allocation)) return false;
  if (!recording_allows(&buffer_device(buffer)->recording, action)) return false;
  if (!upload(buffer, at, contents)) return false;
  take_note(buffer, at, contents.bytes, contents);
  return true;
}

bool buffer_fill(Buffer *buffer, Contents element, Origin origin) {
  Address address;
  if (!buffer_address(buffer, &address)) return false;
  if (!operation_fill(address, buffer->count, element.data, element.bytes, origin)) return false;
  take_note(buffer, 0, buffer_bytes(buffer), element);
  return true;
}

static bool check_copy(const Buffer *to, const Buffer *from) {
  if (!type_matches(to->type, from->type))
    return fail(FAILURE_ERROR, "cannot copy a buffer of %s into one of %s; %s", from->type->name,
                to->type->name, type_remedy(from->type, to->type));
  if (to->count != from->count)
    return fail(FAILURE_ERROR, "cannot copy %zu elements into a buffer of %zu; use b:slice(first, count)",
                from->count, to->count);
  size_t distance = to->offset > from->offset ? to->offset - from->offset : from->offset - to->offset;
  if (to->root != from->root || distance >= buffer_bytes(to)) return true;
  return fail(FAILURE_ERROR,
              "the two ranges overlap, which a copy on the device cannot handle; go through a second buffer");
}

bool buffer_copy(Buffer *to, Buffer *from, Origin origin) {
  Address to_address, from_address;
  size_t bytes = buffer_bytes(to);
  if (!check_copy(to, from)) return false;
  if (!buffer_address(to, &to_address) || !buffer_address(from, &from_address)) return false;
  if (!operation_copy(to_address, from_address, bytes, origin)) return false;
  notes_before_write(to);
  Bytes pointers = {0};
  pointees_list(from->root, from->offset, bytes, &pointers);
  pointees_replace(to->root, to->offset, bytes, pointers_in(&pointers));
  bytes_free(&pointers);
  if (!to->root->allocation.variable) return true;
  if (!origin.device->recording.is_on) return buffer_remember(to, 0, bytes);
  notes_after_copy(to);
  return true;
}
