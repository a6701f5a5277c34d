// Buffers: a type and a range of an allocation. Slices and views share their root's.
#pragma once
#include "host/client/allocation.h"

struct Buffer {
  const Type *type;
  size_t offset, count; // in bytes, and in elements
  const size_t *sizes;  // of its `rank` dimensions, row-major; NULL if it was given no shape
  size_t rank;
  Buffer *root;
  // The rest is used in a root only.
  Allocation allocation;
  void *pointees; // a search tree of the Pointers that were written into it; see pointees.h
  bool holds_pointers, is_pointed_to; // ever
  Remote pointers;                    // whose generation is that of the addresses in them
  uint64_t pointers_checked_at;       // an epoch
};

static inline size_t buffer_bytes(const Buffer *buffer) { return buffer->count * buffer->type->size; }
static inline size_t buffer_rank(const Buffer *buffer) { return buffer->sizes ? buffer->rank : 1; }
static inline const size_t *buffer_sizes(const Buffer *buffer) {
  return buffer->sizes ? buffer->sizes : &buffer->count;
}
static inline Device *buffer_device(const Buffer *buffer) { return buffer->root->allocation.device; }

bool buffer_address(Buffer *buffer, Address *address);
// Copies `bytes` from byte `at` of it, once all queued work is done.
bool buffer_read(Buffer *buffer, size_t at, size_t bytes, void *to);
// Of a module's variable: takes what those bytes now hold as written by the script.
bool buffer_remember(Buffer *buffer, size_t at, size_t bytes);
// Frees a root's memory now, or fails if the script may not.
bool buffer_free(Buffer *buffer);
