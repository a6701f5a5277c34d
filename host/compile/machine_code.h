// Finds a kernel in a cubin.
#pragma once
#include <stdbool.h>
#include <stddef.h>

typedef struct {
  const char *code; // within the cubin; with the subroutines that only it calls
  size_t size;
  size_t symbol; // its number
} MachineCode;

// False, with no failure, if this is no cubin or has no such function.
bool machine_code_find(const char *cubin, size_t size, const char *symbol, MachineCode *found);
