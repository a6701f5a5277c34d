#include "host/client/pointees.h"

#include "host/base/tree.h"

#include <stdlib.h>

typedef struct {
  size_t begin, end;
} Range;

static int range_against(const void *key, const void *item) {
  const Range *range = key;
  size_t offset = ((const Pointer *)item)->offset;
  return offset < range->begin ? 1 : offset >= range->end ? -1 : 0;
}

static int by_offset(const void *left, const void *right) {
  const Pointer *a = left, *b = right;
  return (a->offset > b->offset) - (a->offset < b->offset);
}

// The one that is nearest to the tree's top, or NULL.
static Pointer *any_in(Buffer *root, size_t begin, size_t end) {
  Pointer **found = begin < end ? tfind(&(Range){begin, end}, &root->pointees, range_against) : NULL;
  return found ? *found : NULL;
}

// Recurses no deeper than the tree goes.
static void list_range(Buffer *root, size_t begin, size_t end, size_t origin, Bytes *list) {
  const Pointer *found = any_in(root, begin, end);
  if (!found) return;
  list_range(root, begin, found->offset, origin, list);
  bytes_append(list, &(Pointer){found->offset - origin, found->target}, sizeof(Pointer));
  list_range(root, found->offset + 1, end, origin, list);
}

void pointees_list(Buffer *root, size_t offset, size_t bytes, Bytes *list) {
  list_range(root, offset, offset + bytes, offset, list);
}

Buffer *pointee_at(Buffer *root, size_t offset) {
  const Pointer *found = any_in(root, offset, offset + 1);
  return found ? found->target : NULL;
}

void pointees_replace(Buffer *root, size_t offset, size_t bytes, Pointers added) {
  if (!added.count && !root->holds_pointers) return;
  Device *device = buffer_device(root);
  const Keeper *keeper = &device->keeper;
  for (size_t i = 0; i < added.count; i++) keeper->keep(keeper->context, root, added.first[i].target, +1);
  for (Pointer *old; (old = any_in(root, offset, offset + bytes));) {
    keeper->keep(keeper->context, root, old->target, -1);
    tdelete(old, &root->pointees, by_offset);
    free(old);
  }
  for (size_t i = 0; i < added.count; i++) {
    Pointer *pointer = must(malloc(sizeof *pointer));
    *pointer = (Pointer){offset + added.first[i].offset, added.first[i].target};
    pointer->target->root->is_pointed_to = true;
    must(tsearch(pointer, &root->pointees, by_offset));
  }
  root->holds_pointers = true;
  root->pointers = remote_new(device, 0);
  device->pointer_writes++;
}

// A write of pointers anywhere can change what an already checked buffer reaches.
static uint64_t epoch_of(const Device *device) { return allocation_epoch(device) + device->pointer_writes; }

static bool is_checked(const Buffer *root) {
  return !root->holds_pointers || root->pointers_checked_at == epoch_of(buffer_device(root));
}

// Adds the root's own pointers to those that are still to be followed.
static bool check_one(Buffer *root, Bytes *pending) {
  if (is_checked(root)) return true;
  const Device *device = buffer_device(root);
  root->pointers_checked_at = epoch_of(device);
  size_t first = COUNT_IN(Pointer *, pending);
  tree_list(root->pointees, pending);
  for (size_t i = first; i < COUNT_IN(Pointer *, pending); i++) {
    Buffer *target = ((Pointer **)pending->data)[i]->target->root;
    if (!allocation_check(&target->allocation))
      return fail(failure()->kind, "it holds a pointer to a buffer that is gone: %s", failure()->message);
    if (!remote_is_live(device, root->pointers))
      return fail(FAILURE_LOST, "it holds pointers from before %s; write them again", device->last_loss);
  }
  return true;
}

// Not by recursion: a linked list may be long.
bool pointees_check(Buffer *root) {
  if (is_checked(root)) return true;
  Bytes pending = {0};
  bool ok = check_one(root, &pending);
  for (size_t i = 0; ok && i < COUNT_IN(Pointer *, &pending); i++)
    ok = check_one(((Pointer **)pending.data)[i]->target->root, &pending);
  bytes_free(&pending);
  buffer_device(root)->pointer_writes += !ok; // so that none of them passes for checked
  return ok;
}

void pointees_discard(Buffer *root) {
  tdestroy(root->pointees, free);
  root->pointees = NULL;
}
