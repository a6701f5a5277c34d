// A capture's memory, variables and textures on the device. They come back from its file after a fault.
#pragma once
#include "host/capture/reader.h"
#include "host/client/allocation.h"

typedef struct OpenCapture OpenCapture;

typedef struct {
  OpenCapture *capture;
  const SavedRange *saved;
  const SavedPiece *pieces;
  Allocation *placed;   // or NULL
  Allocation *expected; // what the program's launch left
  Variable *variable;   // or NULL
} CapturedRange;

// Must not move. The allocations and the module are its owner's, and last as long as it does.
struct OpenCapture {
  LIST_ENTRY(OpenCapture) link;
  CaptureFile file;
  Module *module; // these two are NULL until it is attached
  Device *device;
  CapturedRange *ranges;
  size_t range_count;
  Remote restored;
  Bytes textures; // of Remote
};

// Of a capture whose file is open. The module has its kernel alone.
bool capture_attach(OpenCapture *capture, Module *module);
// For each range, once. `placed` is NULL unless range_is_placed.
void capture_give_allocations(CapturedRange *range, Allocation *placed, Allocation *expected);
// Makes memory what it was before the program's launch.
bool capture_reset(OpenCapture *capture);
// The same for each that is on the device.
bool captures_reset_all(Device *device);
// False once it has been released, or has expired with the sweep's group that opened it.
bool capture_is_usable(const OpenCapture *capture);
// Can be repeated. The device hears of it with the next deferred cleanup.
void capture_release(OpenCapture *capture);
