// Hardware counters, through CUPTI; and the GPU's condition and energy, through NVML.
#pragma once
#include "host/worker/backend.h"
#include "host/worker/cuda/chosen.h"

bool counters_collect(const char *names, size_t count, const Pass *pass, double *values);
// With CUPTI attached: appends to `rows` a list of values for each of the first launches. A counter that this
// GPU lacks has null.
bool counters_by_kernel(const Inspection *inspection, json_t *rows);
bool profiler_withdraw(void);

void monitor_watch(bool on);
void monitor_conditions(Conditions *conditions);
bool monitor_energy(double *joules_so_far);
