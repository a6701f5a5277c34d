// Reads a capture file, which may be damaged or hostile. Each failure goes on from "cannot load FILE: ".
#pragma once
#include "host/base/bytes.h"
#include "host/capture/format.h"

// All but memory and texels, which stay in the file. Its tables agree with one another.
typedef struct {
  int fd;
  CaptureHeader header;
  SavedLaunch launch;
  Bytes symbol, device, cubin, parameters, arguments, names, ranges, pieces, textures;
} CaptureFile;

// Takes the descriptor. `file` needs capture_close even if this fails.
bool capture_open(CaptureFile *file, int fd);
void capture_close(CaptureFile *file);
// Safe on any thread.
bool capture_read(const CaptureFile *file, const Extent *extent, void *to);
// Appends it.
bool capture_read_bytes(const CaptureFile *file, const Extent *extent, Bytes *to);
