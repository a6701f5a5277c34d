// Gathers what gpu.explain reasons from.
#pragma once
#include "host/worker/worker.h"

// Appends a JSON object, a NUL, and the cubins that the object lists. bindings/culua/explain/collect.lua has
// its fields.
bool evidence_gather(Work work, Inspection *inspection, Bytes *gathered);
