// gpu.bench: times recorded work, from the same memory in every sample.
#include "host/base/process.h"
#include "host/worker/host_functions.h"
#include "host/worker/measure/arrays.h"
#include "host/worker/measure/clock.h"
#include "host/worker/measure/load.h"
#include "host/worker/measure/priming.h"
#include "host/worker/measure/recording.h"
#include "host/worker/measure/sensors.h"
#include "host/worker/measure/series.h"
#include "host/worker/measure/usage.h"
#include "host/worker/memory/cache.h"
#include "host/worker/memory/clearing.h"
#include "host/worker/memory/constness.h"
#include "host/worker/memory/guards.h"
#include "host/worker/memory/heap.h"
#include "host/worker/memory/strays.h"
#include "host/worker/modules.h"
#include "host/worker/printing.h"
#include "host/worker/submit.h"

#include <math.h>

typedef struct {
  const Method *method;
  StoppingRule rule;
  Work work;
  Checkpoint *checkpoint;
  Bytes used; // the regions that the work seems to use
  Plan plan;
  Sampler sampler;
  double first_seconds; // that the first run took, by the host's clock
  Bytes samples;        // and then the evidence, if it is asked for
  Measured measured;
} Measurement;

static bool run_once(Measurement *measurement) {
  beat();
  double start = clock_now();
  bool ok = arrays_load() && submit_all(measurement->work) && arrays_store() && backend->sync(0);
  measurement->first_seconds = clock_now() - start;
  beat();
  return ok;
}

// Work that calls malloc can be repeated only from an empty heap to an empty heap.
static bool check_heap(Work work, const char *otherwise) {
  bool in_use;
  if (!traits_of(work).uses_heap) return true;
  heap_touch();
  if (!heap_is_in_use(&in_use)) return false;
  if (!in_use) return true;
  return fail(
      FAILURE_ERROR,
      "the timed work calls malloc or free, and %s, so its samples cannot start from the same memory: "
      "the heap cannot be put back. Give the kernel a buffer to take its memory from, or time one run "
      "with gpu.time",
      otherwise);
}

// Looks at what the runs so far have done to memory. `grew` if they changed pages that were not yet known.
static bool observe(Measurement *measurement, bool whole_regions, bool *grew) {
  if (!guards_inspect(measurement->work, INSPECT_ALL)) return false;
  if (!check_heap(measurement->work, "does not free all that it takes")) return false;
  if (!checkpoint_compare(measurement->checkpoint, whole_regions, grew)) return false;
  if (*grew && !constness_check(measurement->checkpoint, measurement->work)) return false;
  const Checkpoint *checkpoint = measurement->checkpoint;
  measurement->measured.footprint = usage_list_regions(checkpoint, measurement->work, mark_given, NULL);
  measurement->sampler.footprint =
      usage_list_regions(checkpoint, measurement->work, mark_accessed, &measurement->used);
  return true;
}

// Enough runs to dwarf the timer's error, as far as they fit behind the gate.
static size_t batch_length(const Measurement *measurement) {
  enum { BATCH_OPERATIONS = 96 };
  const double batch_seconds = 1e-3;
  size_t by_size = BATCH_OPERATIONS / count_device_operations(measurement->work);
  return (size_t)fmax(fmin(batch_seconds / measurement->first_seconds, (double)by_size), 2);
}

// A result that is wrong one time in eight can get through ten samples. So work that has the makings of a
// race is run some more, if it is short.
static bool run_for_outputs(Measurement *measurement) {
  enum { ENOUGH_RUNS = 64 };
  const double most_seconds = 10e-3;
  Sampler *sampler = &measurement->sampler;
  if (!measurement->checkpoint->ledger.address || !traits_of(measurement->work).may_vary) return true;
  double each = sampler->seconds / (double)measurement->plan.repeats;
  for (size_t runs = (size_t)(most_seconds / each); runs && sampler->outputs_seen < ENOUGH_RUNS; runs--) {
    if (!sampler_restore(sampler) || !submit_all(measurement->work) || !arrays_store()) return false;
    sampler->holds_output = true;
  }
  return true;
}

// Work that differs from run to run may change a page that its first run did not. Then all begins again.
static bool sample_from_same_memory(Measurement *measurement) {
  const Method *method = measurement->method;
  Sampler *sampler = &measurement->sampler;
  size_t repeats = method->mode == MODE_BATCH ? batch_length(measurement) : 1;
  if (!plan_build(&measurement->plan, measurement->work, repeats)) return false;
  sampler->seconds = measurement->first_seconds * (double)repeats;
  if (method->mode == MODE_WARM && !priming_decide(sampler, measurement->work)) return false;
  for (bool grew = true; grew;) {
    OutputWatch watch = method->keeps_outputs ? OUTPUTS_KEPT : OUTPUTS_IGNORED;
    sampler->outputs_seen = 0;
    if (!checkpoint_watch_outputs(measurement->checkpoint, watch)) return false;
    if (!series_take(sampler, &measurement->rule, &measurement->samples)) return false;
    if (!run_for_outputs(measurement) || !observe(measurement, true, &grew)) return false;
    if (grew) sampler->holds_output = false;
  }
  measurement->measured.clock = sampler->lowest_clock;
  measurement->measured.clock_state = clock_state(sampler->lowest_clock);
  return true;
}

static bool sample_under_load(Measurement *measurement) {
  Measured *measured = &measurement->measured;
  if (!sampler_restore(&measurement->sampler)) return false;
  measured->clock_state = CLOCK_FULL; // whatever it is, it is what was asked for
  return load_until_settled(measurement->work, measurement->first_seconds, &measurement->rule,
                            &measurement->samples, &measured->clock) &&
         guards_inspect(measurement->work, INSPECT_ALL);
}

static bool take_samples(Measurement *measurement) {
  const Sensors *sensors = backend->sensors;
  if (!clearing_watch(cache_time_flush) || (sensors && !sensors->release_cache())) return false;
  bool is_sustained = measurement->method->mode == MODE_SUSTAINED;
  if (!(is_sustained ? sample_under_load(measurement) : sample_from_same_memory(measurement))) return false;
  const Bytes *samples = &measurement->samples;
  Measured *measured = &measurement->measured;
  measured->count = COUNT_IN(double, samples);
  measured->summary = summarize_timed(&measurement->rule, (const double *)samples->data, measured->count);
  measured->timer = measurement->rule.timer;
  return true;
}

static bool read_sensors(Measurement *measurement) {
  const Method *method = measurement->method;
  Measured *measured = &measurement->measured;
  Sampler *sampler = &measurement->sampler;
  if (method->explains)
    return sensors_explain(sampler, measurement->work, method->counter_count, measured->summary.median,
                           &measurement->samples);
  if (method->counter_count &&
      !sensors_count(sampler, measurement->work, method->counter_count, measured->counters))
    return false;
  if (!method->energy) return true;
  if (!sampler_restore(sampler)) return false;
  return load_for_energy(measurement->work, fmax(measured->summary.median, measured->summary.error),
                         &measured->joules);
}

static bool leave_result_of_one_run(Measurement *measurement) {
  Checkpoint *checkpoint = measurement->checkpoint;
  Measured *measured = &measurement->measured;
  Sampler *sampler = &measurement->sampler;
  bool is_kept = checkpoint->slot_count > 0;
  measured->outputs = measured->kept_outputs = 1;
  if (!sampler->holds_output || (checkpoint->ledger.address && !is_kept)) {
    // Runs back to back may have gone on to change other pages.
    if (!sampler_restore(sampler) || !snapshot_restore(&checkpoint->before) || !run_once(measurement))
      return false;
    sampler->holds_output = true;
  }
  if (is_kept && !(sampler_restore(sampler) && checkpoint_recall(checkpoint, 0))) return false;
  if (!checkpoint_count_outputs(checkpoint, &measured->outputs)) return false;
  if (is_kept)
    measured->kept_outputs =
        measured->outputs < checkpoint->slot_count ? measured->outputs : checkpoint->slot_count;
  return backend->sync(0);
}

static bool start_afresh(void *context) {
  Measurement *measurement = context;
  beat();
  measurement->sampler.holds_output = false;
  return backend->sync(0) && snapshot_restore(&measurement->checkpoint->before) && backend->sync(0);
}

// A host function's first call may set libraries up, so later ones show what it does, and how long it takes.
static bool study_host_calls(Measurement *measurement) {
  if (!has_host_calls(measurement->work)) return true;
  if (backend->replay && !backend->hosting->study(measurement->work, start_afresh, measurement)) return false;
  if (!start_afresh(measurement) || !run_once(measurement)) return false;
  measurement->sampler.holds_output = true;
  return true;
}

// What kernels print is shown for the first run only.
static bool repeat_in_silence(Measurement *measurement) {
  printing_silence(true);
  bool ok = study_host_calls(measurement) && observe(measurement, false, &(bool){false}) &&
            take_samples(measurement) && read_sensors(measurement) && leave_result_of_one_run(measurement);
  ok = AND_CLEAN_UP(ok, backend->sync(0));
  printing_silence(false);
  return ok;
}

static bool measure(Measurement *measurement) {
  measurement->sampler = (Sampler){.plan = &measurement->plan,
                                   .checkpoint = measurement->checkpoint,
                                   .used = &measurement->used,
                                   .cold = measurement->method->mode == MODE_COLD,
                                   .has_sticky_lines = traits_of(measurement->work).pins_lines,
                                   .holds_output = true};
  if (!guards_arm() || !run_once(measurement) || !printing_check()) return false;
  if (!repeat_in_silence(measurement)) return false;
  Measured *measured = &measurement->measured;
  measured->operations = count_device_operations(measurement->work);
  for (size_t i = 0; i < pages_count(&measurement->checkpoint->changed); i++)
    measured->restored_bytes += pages_at(&measurement->checkpoint->changed, i)->bytes;
  if (!usage_cached_bytes(measurement->sampler.cold, measured)) return false;
  if (measurement->method->counts_fresh &&
      !usage_count_fresh(measurement->checkpoint, measurement->work, measured))
    return false;
  measured->host_way = host_way_of(measurement->work);
  bool is_sustained = measurement->method->mode == MODE_SUSTAINED;
  measured->graph = measurement->plan.graphs.size > 0 ||
                    (backend->replay && is_sustained && measured->host_way == HOST_CAPTURED);
  measured->ungated = measurement->sampler.ungated;
  measured->checkpoint = (uintptr_t)measurement->checkpoint;
  queue->reply.measured = *measured;
  return reply_attach(&measurement->samples);
}

bool serve_measure(const Measure *request) {
  Measurement measurement = {.method = &request->method, .work = recorded_work()};
  measurement.rule = measurement.method->rule;
  if (!check_heap(measurement.work, "earlier kernels have not freed all that they took")) return false;
  if (!arrays_check(measurement.work)) return false;
  Checkpoint *checkpoint = measurement.checkpoint = checkpoint_take(&measurement.work);
  if (!checkpoint) return false;
  bool ok = measure(&measurement);
  bytes_free(&measurement.samples);
  bytes_free(&measurement.used);
  if (!ok && failure()->kind == FAILURE_FAULT) return false;
  ok = AND_CLEAN_UP(ok, plan_free(&measurement.plan));
  // The script is told that nothing ran.
  if (!ok) ok = AND_CLEAN_UP(false, snapshot_restore(&checkpoint->before));
  if (ok && measurement.method->keeps_checkpoint) return true;
  return AND_CLEAN_UP(ok, checkpoint_free(checkpoint));
}
