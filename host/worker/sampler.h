// Takes timing samples of a plan. docs/timing.md explains the method.
#pragma once
#include "host/worker/plan.h"
#include "host/worker/snapshot.h"

typedef struct {
  const Plan *plan;
  const Snapshot *snapshot;
  const Bytes *regions; // as reach_find lists them
  const Tools *tools;
  bool cold;
  double offset;  // subtracted from each sample
  double seconds; // of wall time for one sample, as last seen; 0 if unknown
  bool ungated;   // set if any sample was taken without the gate
} Sampler;

// Sets the sampler's offset: what its way of timing reads above the profiler.
bool sampler_calibrate(Sampler *sampler);
// Appends `count` doubles to `samples`.
bool sampler_take(Sampler *sampler, size_t count, Bytes *samples);
// Queues what comes before each run: restoring and, if cold, the flush.
bool sampler_prepare(const Sampler *sampler);
