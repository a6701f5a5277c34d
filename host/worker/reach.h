// Finds the memory that recorded work can touch: through its arguments, its modules' variables, and any
// word in such memory that looks like a pointer into another buffer. Types are not trusted to tell.
#pragma once
#include "host/worker/memory.h"

// Lists all regions, with each one's `access` set.
bool reach_find(Work work, const Tools *tools, Bytes *regions);
// Of those that can be reached.
size_t reach_bytes(const Bytes *regions);
