// Exact counts for each instruction, from a run of code that CUPTI has patched to count.
#pragma once
#include "host/worker/backend.h"

// Adds "counts" to the sightings. Later launches run the code as it was.
bool counts_take(const Inspection *inspection, json_t *kernels);
