// Gives each moment of a run to one phase, whatever its threads and processes did at once.
#pragma once
#include "host/compile/list.h"
#include "host/observer/journal_format.h"

typedef struct {
  uint64_t start, end;
} Interval;

typedef LIST_OF(Interval) Intervals;

typedef struct {
  Intervals host[PHASE_COUNT];
  Intervals kernels, copies; // on the GPU
} Timeline;

// In nanoseconds.
typedef struct {
  uint64_t phases[PHASE_COUNT];
  uint64_t kernels, copies; // for which at least one ran
} Shares;

void intervals_add(Intervals *intervals, uint64_t start, uint64_t end);
// The phases add up to the whole.
Shares timeline_share(Timeline *timeline, Interval whole);
void timeline_free(Timeline *timeline);
