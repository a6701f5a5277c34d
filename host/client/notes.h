// Notes of what the host knew of buffers' contents (their pointees, and what the script wrote to a module's
// variable) before work that may never run, or may be undone. They keep that knowledge true either way.
#pragma once
#include "host/client/buffer.h"

// Starts as zeros, must not move, and needs notes_free. Keeps the buffers that it tells of alive.
typedef struct Notes {
  LIST_ENTRY(Notes) link;
  bool is_open;
  SLIST_HEAD(, Note) all;
  void *by_root; // the same, as a search tree
} Notes;

// While notes are open, they are taken of every buffer before it is written.
void notes_open(Notes *notes, Device *device);
void notes_close(Notes *notes);
// Before the host's knowledge of the buffer changes.
void notes_before_write(Buffer *buffer);
// After a recorded copy into a module's variable, whose bytes are not known until it has run.
void notes_after_copy(const Buffer *buffer);

// Of one root, now. Returns false if they already have it.
bool notes_add(Notes *notes, Buffer *root);
bool notes_are_of_live_buffers(Notes *notes);
// Puts the knowledge back as it was; or that of variables alone; or, once a recording has run, completes it.
void notes_undo(Notes *notes);
void notes_undo_variables(Notes *notes);
bool notes_confirm(Notes *notes);
void notes_free(Notes *notes);
