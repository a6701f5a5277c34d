// What a list of timing samples says, and when it says enough.
#pragma once
#include <stdbool.h>
#include <stddef.h>

typedef struct {
  double median, mean, min, max;
  double error; // half the width of the median's 95% confidence interval
} Summary;

typedef struct {
  size_t samples;    // exactly this many, unless 0
  double max_time;   // seconds of sampling, after which the fewest samples will do
  double tolerance;  // the error wanted, as a share of the median
  double resolution; // an error of this many seconds is always small enough
  double cutoff;     // unless 0: work slower than this in every sample is of no further interest
} StoppingRule;

enum { FEWEST_SAMPLES = 3, USUAL_SAMPLES = 10, MOST_SAMPLES = 100000 };

// `count` is at least 1.
Summary summarize(const double *samples, size_t count);
bool is_precise(const StoppingRule *rule, const Summary *summary);
// How many more samples to take before asking again; 0 to stop.
size_t samples_wanted(const StoppingRule *rule, const double *samples, size_t count, double seconds_spent);
