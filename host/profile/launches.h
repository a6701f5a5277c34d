// A process's launches, matched with what the GPU ran.
#pragma once
#include "host/profile/journal_reader.h"

typedef struct {
  uint32_t correlation;
  Definition site;
} Launch;

typedef struct {
  uint64_t count, time;
  uint64_t longest;             // of one launch,
  uint32_t longest_correlation; // and which that was
} Total;

// Starts as zeros.
typedef struct {
  LIST_OF(Launch) made;
  LIST_OF(uint32_t) timed;          // correlations
  LIST_OF(Total) by_shape;          // indexed by definition
  LIST_OF(KernelRecord) unfinished; // the first of each stream
} Launches;

void launches_add_call(Launches *launches, const CallRecord *call);
void launches_add_kernel(Launches *launches, const KernelRecord *kernel);
// Sets `kernels` and `unfinished` in the object, and frees the launches.
void launches_describe(Launches *launches, const Journal *journal, json_t *process);
