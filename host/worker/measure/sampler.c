#include "host/worker/measure/sampler.h"

#include "host/base/process.h"
#include "host/worker/measure/arrays.h"
#include "host/worker/measure/clock.h"
#include "host/worker/memory/cache.h"
#include "host/worker/submit.h"

#include <math.h>

enum {
  GATED_OPERATIONS = 388, // more than this behind a closed gate could fill the driver's queue, and block
  WORTH_WARMING = 1 << 20,
  MOST_RETAKES = 3,
};
// Over a run this long the clock may fall. If it is longer than the second, a rest beforehand would not help.
static const double LONG_SECONDS = 2e-3, BEARABLE_SECONDS = 30e-3;

static Handle start_event, stop_event;

// Restoring displaces some of a warm cache. Reading the work's data again mends that, if it all fits.
static bool needs_warming(const Sampler *sampler, const Region *region) {
  const double usable_share = 0.7;
  if (sampler->cold || sampler->is_primed || !pages_count(&sampler->checkpoint->changed)) return false;
  if ((double)sampler->footprint > usable_share * (double)queue->info.l2) return false;
  return region->bytes >= WORTH_WARMING && region->address % 16 == 0 && !region->mapping;
}

bool sampler_restore(Sampler *sampler) {
  bool held_output = sampler->holds_output;
  sampler->holds_output = false;
  sampler->outputs_seen += held_output;
  return checkpoint_restore(sampler->checkpoint, held_output) && arrays_load();
}

static bool prepare_memory(Sampler *sampler) {
  if (!sampler_restore(sampler)) return false;
  if (sampler->is_primed) return plan_submit(sampler->plan);
  FOR_EACH_IN(Region *, region, sampler->used) {
    if (needs_warming(sampler, *region) && !cache_read((*region)->address, (*region)->bytes)) return false;
  }
  return true;
}

bool sampler_prepare(Sampler *sampler) {
  if (sampler->checkpoint && !prepare_memory(sampler)) return false;
  return !sampler->cold || cache_flush(sampler->has_sticky_lines);
}

// Steps of the golden ratio spread evenly, however many are taken.
static bool queue_pause(const Sampler *sampler) {
  static double phase;
  if (!sampler->dither) return SUBMIT_TOOL(tools.nothing, shape_of_blocks(1), 0);
  phase = fmod(phase + 0.6180339887498949, 1);
  return SUBMIT_TOOL(tools.pause, shape_of_blocks(1),
                     (uint64_t)(phase * sampler->dither * queue->info.clock));
}

static bool is_long(const Sampler *sampler) { return sampler->seconds > LONG_SECONDS; }

static bool is_awaited(const Sampler *sampler) { return sampler->plan->host_way == HOST_AWAITED; }

// An empty kernel puts the same thing before the first event in every mode, as in the calibration. A reading
// varies with its place in a cycle of launches, so a sample has an odd number of them: then samples go round
// the cycle, and do not all fall on whichever place the first did. What a graph counts for is not known, so
// each block also begins one place further on.
static bool queue_preparation(Sampler *sampler, uint64_t *launches) {
  bool begins_block = sampler->taken % BLOCK_SAMPLES == 0;
  if (begins_block && !SUBMIT_TOOL(tools.nothing, shape_of_blocks(1), 0)) return false;
  uint64_t before = launches_submitted;
  if (!clock_queue_reading(false) || !sampler_prepare(sampler)) return false;
  *launches = launches_submitted - before;
  return true;
}

static bool queue_timed_run(Sampler *sampler, uint64_t earlier_launches) {
  if (!queue_pause(sampler)) return false;
  bool is_odd = (earlier_launches + 1 + sampler->plan->direct_launches) % 2;
  if (!is_odd && !SUBMIT_TOOL(tools.nothing, shape_of_blocks(1), 0)) return false;
  sampler->holds_output = sampler->plan->repeats == 1;
  // Or the flush would hide some of the host's time.
  if (is_awaited(sampler) && !backend->sync(0)) return false;
  if (!submit_record(start_event) || !plan_submit(sampler->plan) || !submit_record(stop_event)) return false;
  return !is_long(sampler) || clock_queue_reading(true);
}

// Each sample has the gate to itself. While the GPU fetches commands that are queued further back, its events
// read later, by a different amount each time. The preparation runs while the rest is being queued.
static bool run_sample(Sampler *sampler) {
  bool gated = backend->replay && !is_awaited(sampler) && sampler->plan->operations <= GATED_OPERATIONS;
  bool held = true;
  uint64_t launches;
  if (!queue_preparation(sampler, &launches)) return false;
  if (gated && !backend->replay->close_gate()) return false;
  bool ok = queue_timed_run(sampler, launches);
  if (gated) ok = AND_CLEAN_UP(ok, backend->replay->open_gate(&held));
  sampler->ungated |= !held;
  if (ok && sampler->checkpoint) ok = arrays_store();
  ok = ok && backend->sync(0);
  beat();
  return ok;
}

static bool is_worth_retaking(const Sampler *sampler, ClockReadings clock, int retakes) {
  if (retakes == MOST_RETAKES || sampler->ungated) return false;
  if (clock_can_recover(clock.before)) return true;
  return clock_can_recover(clock.after) && !retakes && sampler->seconds < BEARABLE_SECONDS;
}

static bool take_one(Sampler *sampler, double *reading) {
  ClockReadings clock;
  for (int retakes = 0;; retakes++) {
    if (!clock_rest()) return false;
    double start = clock_now();
    if (!run_sample(sampler)) return false;
    sampler->seconds = clock_now() - start;
    clock = clock_take_readings(sampler->seconds);
    if (!is_worth_retaking(sampler, clock, retakes)) break;
  }
  double lowest = fmin(clock.before, clock.after);
  if (lowest && (!sampler->lowest_clock || lowest < sampler->lowest_clock)) sampler->lowest_clock = lowest;
  sampler->spent += sampler->seconds;
  sampler->taken++;
  return backend->elapsed(start_event, stop_event, reading);
}

bool sampler_take(Sampler *sampler, size_t count, Bytes *readings) {
  if (!start_event && !backend->create(OBJECT_EVENT, &start_event)) return false;
  if (!stop_event && !backend->create(OBJECT_EVENT, &stop_event)) return false;
  for (size_t i = 0; i < count; i++) {
    report_progress("taking samples", i, count);
    if (!take_one(sampler, bytes_extend(readings, sizeof(double)))) return false;
  }
  return true;
}
