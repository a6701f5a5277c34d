// Recorded work, made ready to be queued again and again.
#pragma once
#include "host/worker/worker.h"

typedef struct {
  Bytes requests;
  Bytes graphs; // to launch in turn; one that repeats stands there again
  size_t repeats;
  size_t direct_launches; // operations that are in no graph
  size_t operations;      // launches, copies and fills
  HostWay host_way;
} Plan;

// `repeats` runs of the work, back to back. One operation goes direct; more become graphs, where there are
// any and its host functions allow.
bool plan_build(Plan *plan, Work work, size_t repeats);
// The same with no graphs, on the default stream.
void plan_build_direct(Plan *plan, Work work, size_t repeats);
bool plan_submit(const Plan *plan);
bool plan_free(Plan *plan);
