// gpu.bench: records work, and times it from the same memory in every sample.
#include "host/base/process.h"
#include "host/worker/profile.h"
#include "host/worker/reach.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

static bool is_recording;
static Bytes recording;

bool recording_takes(const Request *work) {
  if (is_recording) bytes_append(&recording, work, work->size);
  return is_recording;
}

bool serve_recording_begin(const Request *request) {
  (void)request;
  is_recording = true;
  return true;
}

bool serve_recording_end(const Request *request) {
  (void)request;
  is_recording = false;
  bytes_free(&recording);
  return true;
}

typedef struct {
  const Measure *request;
  Work work;
  Snapshot snapshot;
  Plan plan;
  Sampler sampler;
  size_t repeats;
  Bytes regions, samples;
} Measurement;

static bool save_writable_memory(Measurement *measurement) {
  bool ok = reach_find(measurement->work, &measurement->request->tools, &measurement->regions);
  FOR_EACH_IN(Region *, region, &measurement->regions) {
    if (ok && (*region)->access & ACCESS_WRITE) ok = snapshot_add(&measurement->snapshot, *region);
  }
  return ok && backend->sync(0);
}

static bool run_once(Measurement *measurement) {
  atomic_fetch_add(&queue->heartbeat, 1);
  double start = clock_now();
  bool ok = submit_all(measurement->work) && backend->sync(0);
  measurement->sampler.seconds = clock_now() - start;
  atomic_fetch_add(&queue->heartbeat, 1);
  return ok;
}

// Enough runs to dwarf the timer's error, as far as they fit behind the gate.
static size_t batch_length(const Measurement *measurement) {
  enum { BATCH_OPERATIONS = 96 };
  const double batch_seconds = 1e-3;
  size_t by_size = BATCH_OPERATIONS / count_operations(measurement->work);
  return (size_t)fmax(fmin(batch_seconds / measurement->sampler.seconds, (double)by_size), 2);
}

static bool take_samples(Measurement *measurement) {
  const Measure *request = measurement->request;
  Bytes *samples = &measurement->samples;
  measurement->repeats = request->mode == MODE_BATCH ? batch_length(measurement) : 1;
  measurement->sampler.seconds *= (double)measurement->repeats;
  if (!plan_build(&measurement->plan, measurement->work, measurement->repeats) ||
      !sampler_calibrate(&measurement->sampler))
    return false;
  // Short work takes the usual number at once: it costs less than asking twice.
  bool is_short = measurement->sampler.seconds * USUAL_SAMPLES < fmin(request->rule.max_time, 2e-3);
  size_t wanted =
      is_short && !request->rule.samples ? USUAL_SAMPLES : samples_wanted(&request->rule, NULL, 0, 0);
  for (double start = clock_now(); wanted;) {
    size_t before = COUNT_IN(double, samples);
    if (!sampler_take(&measurement->sampler, wanted, samples)) return false;
    for (size_t i = 0; i < wanted; i++) ((double *)samples->data)[before + i] /= (double)measurement->repeats;
    wanted = samples_wanted(&request->rule, (double *)samples->data, before + wanted, clock_now() - start);
  }
  return true;
}

static bool read_sensors(Measurement *measurement) {
  const Measure *request = measurement->request;
  Measured *measured = &queue->reply.measured;
  if (request->counter_count &&
      !profile_counters(&measurement->sampler, measurement->work, request->counter_count, measured->counters))
    return false;
  if (!request->energy) return true;
  Summary summary = summarize((double *)measurement->samples.data, COUNT_IN(double, &measurement->samples));
  return profile_energy(measurement->work, summary.median, &measured->joules);
}

static bool leave_result_of_one_run(Measurement *measurement) {
  const Snapshot *snapshot = &measurement->snapshot;
  size_t changed = snapshot_bytes(snapshot, false, NULL);
  bool ran_back_to_back = measurement->repeats > 1 || measurement->request->energy;
  if (!changed || (!ran_back_to_back && changed == snapshot_bytes(snapshot, true, NULL))) return true;
  return snapshot_restore(snapshot, false, NULL) && run_once(measurement);
}

// What kernels print is shown for the first run only.
static bool repeat_in_silence(Measurement *measurement) {
  int output = dup(STDOUT_FILENO), nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  bool ok = (output >= 0 && nowhere >= 0 && dup2(nowhere, STDOUT_FILENO) >= 0) || fail_errno("/dev/null");
  ok = ok && serve_settle(NULL) && take_samples(measurement) && read_sensors(measurement) &&
       leave_result_of_one_run(measurement);
  bool is_restored = output >= 0 && dup2(output, STDOUT_FILENO) >= 0;
  ok = ok && (is_restored || fail_errno("standard output"));
  close(nowhere);
  close(output);
  return ok;
}

bool serve_measure(const Request *request) {
  const Measure *measure = (const Measure *)request;
  Measurement measurement = {.request = measure, .work = work_in(&recording)};
  measurement.sampler = (Sampler){&measurement.plan, &measurement.snapshot, &measurement.regions,
                                  &measure->tools, .cold = measure->mode == MODE_COLD};
  bool ok = save_writable_memory(&measurement) && run_once(&measurement) &&
            snapshot_find_changes(&measurement.snapshot, &measure->tools) && repeat_in_silence(&measurement);
  if (ok) {
    memcpy(queue->staging, bytes_text(&measurement.samples), measurement.samples.size);
    Measured *measured = &queue->reply.measured;
    measured->count = COUNT_IN(double, &measurement.samples);
    measured->operations = count_operations(measurement.work);
    measured->restored_bytes = snapshot_bytes(&measurement.snapshot, true, NULL);
    measured->footprint = reach_bytes(&measurement.regions);
    measured->offset = measurement.sampler.offset;
    measured->graph = measurement.plan.graphs.size > 0;
    measured->ungated = measurement.sampler.ungated;
  }
  bytes_free(&measurement.samples);
  bytes_free(&measurement.regions);
  if (!ok && failure()->kind == FAILURE_FAULT) return false;
  // The script is told that nothing ran.
  ok = ok || AND_CLEAN_UP(false, snapshot_restore(&measurement.snapshot, false, NULL));
  ok = AND_CLEAN_UP(ok, snapshot_free(&measurement.snapshot));
  return AND_CLEAN_UP(ok, plan_free(&measurement.plan));
}
