// Saves the memory that a launch can reach: what its arguments and its module's variables point to, what
// that points to, and so on. Any aligned word that has the value of an address counts as a pointer.
#pragma once
#include "host/capture/writer.h"
#include "host/observer/capture/atlas.h"

// Starts as zeros but for the writer.
typedef struct {
  CaptureWriter *writer;
  Atlas atlas;
  Bytes reached; // pointers to areas, in the order in which they were found
  char *staging;
} Memory;

// Of an idle device. `pointers` are arguments, and `words` all else that may lead to memory.
bool memory_save_before(Memory *memory, void *module, const Bytes *cubin, const Bytes *pointers,
                        const Bytes *words);
// The same. It sets the launch's ranges, pieces and names.
bool memory_save_after(Memory *memory, SavedLaunch *launch);
void memory_free(Memory *memory);
