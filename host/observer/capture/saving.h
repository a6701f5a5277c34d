// Saves one launch, in two steps. The program's other threads are held back from the first to saving_close.
#pragma once
#include "host/observer/capture/launches.h"
#include "host/observer/capture/memory.h"

// Must not move.
typedef struct {
  CaptureWriter writer;
  SavedLaunch launch;
  Bytes cubin, sizes, arguments;
  Memory memory;
} Saving;

// Before the driver has the launch. `saving` needs saving_close even if this fails.
bool saving_begin(Saving *saving, const char *path, const ProgramLaunch *launch, const char *symbol);
// After the driver has accepted it.
bool saving_finish(Saving *saving);
void saving_close(Saving *saving);
