// Files that the build copies into the program, by their path in the source tree.
#pragma once
#include <stddef.h>

typedef struct {
  const char *path;
  const char *text, *end; // *end is NUL
} Embedded;

// Ends with a NULL path.
extern const Embedded embedded_files[];

const Embedded *embedded_find(const char *path);
