#include "host/base/statistics.h"

#include "host/base/failure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double CHEAP_SECONDS = 3e-3;

static int ascending(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

Summary summarize(const double *samples, size_t count) {
  double *sorted = memcpy(must(malloc(count * sizeof *sorted)), samples, count * sizeof *sorted);
  qsort(sorted, count, sizeof *sorted, ascending);
  double total = 0;
  for (size_t i = 0; i < count; i++) total += sorted[i];
  // How many samples lie below the true median is binomial, whatever their distribution.
  double rank = floor(((double)count + 1 - 1.96 * sqrt((double)count)) / 2);
  size_t outside = rank > 1 ? (size_t)rank - 1 : 0;
  Summary summary = {
      .median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2,
      .mean = total / (double)count,
      .min = sorted[0],
      .max = sorted[count - 1],
      .error = (sorted[count - 1 - outside] - sorted[outside]) / 2,
  };
  free(sorted);
  return summary;
}

bool is_precise(const StoppingRule *rule, const Summary *summary) {
  return summary->error <= fmax(rule->tolerance * summary->median, rule->resolution);
}

size_t samples_wanted(const StoppingRule *rule, const double *samples, size_t count, double seconds_spent) {
  if (rule->samples) return rule->samples - count;
  if (count < FEWEST_SAMPLES) return FEWEST_SAMPLES - count;
  if (seconds_spent >= rule->max_time) return 0;
  Summary summary = summarize(samples, count);
  if (rule->cutoff > 0 && summary.min > rule->cutoff) return 0;
  // Halving the error takes four times the samples, which is worth it only while they are cheap.
  if (seconds_spent > CHEAP_SECONDS) summary.error /= 2;
  if (count >= USUAL_SAMPLES && is_precise(rule, &summary)) return 0;
  // Growing by half keeps the sorting above cheap.
  double wanted = count < USUAL_SAMPLES ? (double)(USUAL_SAMPLES - count) : (double)count / 2;
  double affordable = ceil((rule->max_time - seconds_spent) / seconds_spent * (double)count);
  return (size_t)fmin(fmin(wanted, affordable), (double)(MOST_SAMPLES - count));
}
