// What the worker prints (kernels' printf, failed asserts) is kept in files in memory, and shown at each
// sync, so that it comes in order with the script's own output.
#pragma once
#include "host/base/bytes.h"

typedef struct {
  int fd;
  off_t forwarded;
} Capture;

typedef struct {
  Capture captures[2];
  bool is_muted; // what kernels print is dropped
} Output;

// Sets fds[0] and fds[1] to the worker's standard output and error.
bool output_open(Output *output, int fds[2]);
void output_forward(Output *output);
// Forwards the rest. With `complaints`, the start of the standard error goes there instead.
void output_close(Output *output, Bytes *complaints);
