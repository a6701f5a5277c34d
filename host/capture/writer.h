// Writes a capture file from front to back. The header comes last, so a file that is cut off has none.
#pragma once
#include "host/capture/format.h"

typedef struct {
  int fd;
  uint64_t end;
} CaptureWriter;

static inline CaptureWriter capture_writer(int fd) { return (CaptureWriter){fd, sizeof(CaptureHeader)}; }

bool capture_write(CaptureWriter *writer, const void *data, size_t bytes, Extent *extent);
// The same for memory, which takes no room if it is all zeros or still what `earlier` has. That may be NULL.
bool capture_write_piece(CaptureWriter *writer, const void *data, size_t bytes, const Extent *earlier,
                         Extent *extent);
bool capture_write_launch(CaptureWriter *writer, const SavedLaunch *launch);
