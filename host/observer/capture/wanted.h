// Which kernels' names match the one that was asked for.
#pragma once
#include <stdbool.h>

typedef enum {
  MATCH_NONE,
  MATCH_PART,  // of the name as the source has it, whatever the case and spaces
  MATCH_WHOLE, // the symbol, or the name with or without its namespace and template arguments
} Match;

void wanted_set(const char *name);
// Quick for a symbol that has been met. Safe on any thread.
Match wanted_match(const char *symbol);
