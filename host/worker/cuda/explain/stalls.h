// Where warps are, and what they wait for, by CUPTI's sampling of program counters.
#pragma once
#include "host/worker/backend.h"

// Adds "stalls" to the sightings. CUPTI must not have read counters since it was last withdrawn.
bool stalls_sample(const Inspection *inspection, json_t *kernels);
