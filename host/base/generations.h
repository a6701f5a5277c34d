// Which GPUs take code that was made for which architecture.
#pragma once
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

// 90 of "sm_90a".
static inline int architecture_number(const char *name) {
  return (int)strtol(name + strcspn(name, "0123456789"), NULL, 10);
}

// Machine code runs on the later members of its own generation, and on no other.
static inline bool architecture_runs(int device, int code) {
  return code / 10 == device / 10 && code <= device;
}
