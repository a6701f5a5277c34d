// Recording work, and having the worker time it.
#pragma once
#include "host/client/checkpoint.h"

// Starts as zeros.
typedef struct {
  Method method;
  Checkpoint *checkpoint; // which holds the device's memory too only if the method keeps one
  Measured measured;
  Bytes samples; // of double; and then the evidence, if the method explains
} Measurement;

// Work is recorded from now on. measurement_end must follow, even if this fails.
bool measurement_begin(Measurement *measurement, Device *device);
// `counters` ends with NULL.
bool measurement_take(Measurement *measurement, const char *const *counters);
// If it `has_failed`, the recorded work never ran.
bool measurement_end(Measurement *measurement, bool has_failed);
