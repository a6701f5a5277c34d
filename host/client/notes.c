#include "host/client/notes.h"

#include "host/client/pointees.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct Note {
  SLIST_ENTRY(Note) link;
  Buffer *root;
  Bytes pointees; // of Pointer
  Remote pointers;
  Bytes record; // of a variable
  char *copied; // a flag for each byte of a variable that a recording copies into; or NULL
} Note;

static int by_address(const void *left, const void *right) {
  const Note *a = left, *b = right;
  return ((uintptr_t)a->root > (uintptr_t)b->root) - ((uintptr_t)a->root < (uintptr_t)b->root);
}

#define FOR_EACH_NOTE(note, notes)                                                                           \
  for (Note *note = SLIST_FIRST(&(notes)->all); note; note = SLIST_NEXT(note, link))

static Note *note_of(Notes *notes, Buffer *root) {
  Note **found = tfind(&(Note){.root = root}, &notes->by_root, by_address);
  return found ? *found : NULL;
}

static void keep_buffers(const Note *note, int change) {
  Keeper keeper = buffer_device(note->root)->keeper;
  FOR_EACH_IN(Pointer, pointer, &note->pointees) keeper.keep(keeper.context, NULL, pointer->target, change);
  keeper.keep(keeper.context, NULL, note->root, change);
}

bool notes_add(Notes *notes, Buffer *root) {
  if (note_of(notes, root)) return false;
  const Variable *variable = root->allocation.variable;
  Note *note = must(calloc(1, sizeof *note));
  note->root = root;
  note->pointers = root->pointers;
  pointees_list(root, 0, buffer_bytes(root), &note->pointees);
  if (variable && variable->written)
    bytes_append(&note->record, variable->written, variable_record_bytes(variable));
  keep_buffers(note, +1);
  SLIST_INSERT_HEAD(&notes->all, note, link);
  must(tsearch(note, &notes->by_root, by_address));
  return true;
}

void notes_open(Notes *notes, Device *device) {
  LIST_INSERT_HEAD(&device->open_notes, notes, link);
  notes->is_open = true;
}

void notes_close(Notes *notes) {
  if (notes->is_open) LIST_REMOVE(notes, link);
  notes->is_open = false;
}

void notes_before_write(Buffer *buffer) {
  Buffer *root = buffer->root;
  if (!root->allocation.variable && !root->holds_pointers && !buffer->type->has_pointers) return;
  Notes *notes;
  LIST_FOREACH(notes, &buffer_device(buffer)->open_notes, link) notes_add(notes, root);
}

void notes_after_copy(const Buffer *buffer) {
  Note *note = note_of(LIST_FIRST(&buffer_device(buffer)->open_notes), buffer->root);
  if (!note->copied) note->copied = must(calloc(buffer_bytes(buffer->root) + 1, 1));
  memset(note->copied + buffer->offset, 1, buffer_bytes(buffer));
}

bool notes_are_of_live_buffers(Notes *notes) {
  FOR_EACH_NOTE(note, notes) {
    if (!allocation_check(&note->root->allocation)) return false;
  }
  return true;
}

void notes_undo_variables(Notes *notes) {
  FOR_EACH_NOTE(note, notes) {
    Variable *variable = note->root->allocation.variable;
    if (variable) variable_recall(variable, note->record.data, note->record.size);
  }
}

void notes_undo(Notes *notes) {
  notes_undo_variables(notes);
  FOR_EACH_NOTE(note, notes) {
    pointees_replace(note->root, 0, buffer_bytes(note->root), pointers_in(&note->pointees));
    note->root->pointers = note->pointers;
  }
}

bool notes_confirm(Notes *notes) {
  FOR_EACH_NOTE(note, notes) {
    for (size_t at = 0, run; note->copied && at < buffer_bytes(note->root); at += run + 1) {
      run = strlen(note->copied + at);
      if (!buffer_remember(note->root, at, run)) return false;
    }
  }
  return true;
}

static void free_note(void *item) {
  Note *note = item;
  keep_buffers(note, -1);
  bytes_free(&note->pointees);
  bytes_free(&note->record);
  free(note->copied);
  free(note);
}

void notes_free(Notes *notes) {
  notes_close(notes);
  tdestroy(notes->by_root, free_note);
  notes->by_root = NULL;
  SLIST_INIT(&notes->all);
}
