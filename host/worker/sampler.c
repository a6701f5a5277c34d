#include "host/worker/sampler.h"

#include "host/base/process.h"
#include "host/worker/reach.h"

#include <math.h>

enum {
  LONGEST_BURST = 32,
  GATED_REQUESTS = 400, // more than this behind a closed gate could fill the driver's queue, and block
  WORTH_WARMING = 1 << 20,
  CALIBRATION_SAMPLES = 120,
  CALIBRATION_BATCH = 64,
};
static const double BURST_SECONDS = 5e-3;

static Handle starts[LONGEST_BURST], stops[LONGEST_BURST];

static bool flush_cache(const Tools *tools) {
  static Address buffer;
  size_t bytes = round_up(2 * queue->info.l2, 16);
  Fill clear = {REQUEST(FILL, Fill), .count = bytes, .width = 1};
  if (!buffer) {
    if (!block_allocate(bytes, false, &buffer)) return false;
    clear.to = buffer;
    if (!backend->submit(&clear.head)) return false;
  }
  // By reading: a write would leave dirty lines for the timed work to pay for.
  return SUBMIT_TOOL(tools->read, bytes, buffer, bytes / 16, 0);
}

// Restoring displaces some of a warm cache. Reading the work's data again mends that, if it all fits.
static bool warm_cache(const Sampler *sampler) {
  const double usable_share = 0.7;
  if (!snapshot_bytes(sampler->snapshot, true, NULL) ||
      (double)reach_bytes(sampler->regions) > usable_share * (double)queue->info.l2)
    return true;
  FOR_EACH_IN(Region *, each, sampler->regions) {
    const Region *region = *each;
    if (region->access & ACCESS_READ && region->bytes >= WORTH_WARMING && region->address % 16 == 0 &&
        !SUBMIT_TOOL(sampler->tools->read, region->bytes, region->address, region->bytes / 16, 0))
      return false;
  }
  return true;
}

bool sampler_prepare(const Sampler *sampler) {
  return snapshot_restore(sampler->snapshot, true, sampler->tools) &&
         (sampler->cold ? flush_cache(sampler->tools) : warm_cache(sampler));
}

// An empty kernel puts the same thing before the first event in every mode, as in the calibration. A short
// kernel's time varies by some 0.5 µs with its place in a cycle of four launches, so a sample has an odd
// number of them: then samples go round the cycle, and do not all fall on whichever place the first did.
static bool queue_sample(const Sampler *sampler, size_t slot) {
  uint64_t before = tools_submitted;
  if (!sampler_prepare(sampler)) return false;
  do
    if (!SUBMIT_TOOL(sampler->tools->nothing, 0, 0)) return false;
  while ((tools_submitted - before) % 2);
  return submit_record(starts[slot]) && plan_submit(sampler->plan) && submit_record(stops[slot]);
}

static size_t requests_per_sample(const Sampler *sampler) {
  size_t count = 6 + sampler->plan->operations;
  snapshot_bytes(sampler->snapshot, true, &count);
  return count;
}

static bool run_burst(Sampler *sampler, size_t count) {
  for (size_t slot = 0; slot < count; slot++)
    if (!stops[slot] &&
        !(backend->create(OBJECT_EVENT, &starts[slot]) && backend->create(OBJECT_EVENT, &stops[slot])))
      return false;
  bool gated = backend->replay && requests_per_sample(sampler) <= GATED_REQUESTS, ok = true, held = true;
  if (gated && !backend->replay->close_gate()) return false;
  for (size_t slot = 0; ok && slot < count; slot++) ok = queue_sample(sampler, slot);
  if (gated) ok = AND_CLEAN_UP(ok, backend->replay->open_gate(&held));
  sampler->ungated |= !held;
  ok = ok && backend->sync(0);
  atomic_fetch_add(&queue->heartbeat, 1);
  return ok;
}

bool sampler_take(Sampler *sampler, size_t count, Bytes *samples) {
  while (count) {
    // Short work is first run once more, for the device to wake and the caches to settle.
    size_t lead = sampler->seconds < BURST_SECONDS / 4;
    size_t by_queue = GATED_REQUESTS / requests_per_sample(sampler);
    double room = fmin(fmin(LONGEST_BURST, (double)by_queue), BURST_SECONDS / sampler->seconds);
    lead = lead && by_queue > 1;
    size_t burst = (size_t)fmax(fmin(room, (double)(count + lead)), (double)(1 + lead));
    double start = clock_now();
    if (!run_burst(sampler, burst)) return false;
    sampler->seconds = (clock_now() - start) / (double)burst;
    for (size_t slot = lead; slot < burst; slot++, count--) {
      double *sample = bytes_extend(samples, sizeof *sample);
      if (!backend->elapsed(starts[slot], stops[slot], sample)) return false;
      *sample = fmax(*sample - sampler->offset, 1e-9);
    }
  }
  return true;
}

// A graph's time for each kernel is a mean over the cycle of launches, so the calibration takes means too.
static double mean_without_stalls(const double *samples, size_t count) {
  const double stall = 2e-6;
  double ceiling = summarize(samples, count).median + stall, total = 0, kept = 0;
  for (size_t i = 0; i < count; i++)
    if (samples[i] <= ceiling) {
      total += samples[i];
      kept++;
    }
  return total / kept;
}

static bool time_empty_kernels(const Tools *tools, size_t kernels, double *seconds) {
  union {
    Launch launch;
    char room[sizeof(Launch) + sizeof(uint64_t)];
  } empty = {.room = {0}};
  empty.launch.head = (Request){.size = sizeof empty, .kind = REQUEST_LAUNCH};
  empty.launch.function = tools->nothing;
  empty.launch.shape = (Shape){.grid = {1, 1, 1}, .block = {1, 1, 1}};
  Plan plan;
  Bytes samples = {0};
  Snapshot nothing = {0};
  Sampler sampler = {.plan = &plan, .snapshot = &nothing, .tools = tools};
  bool ok = plan_build(&plan, (Work){&empty.launch.head, request_after(&empty.launch.head)}, kernels) &&
            sampler_take(&sampler, kernels > 2 ? USUAL_SAMPLES : CALIBRATION_SAMPLES, &samples);
  if (ok) *seconds = mean_without_stalls((double *)samples.data, COUNT_IN(double, &samples));
  bytes_free(&samples);
  return AND_CLEAN_UP(ok, plan_free(&plan));
}

// In a long graph an empty kernel takes what the profiler gives it. The rest of what events read is their
// offset.
bool sampler_calibrate(Sampler *sampler) {
  static double direct_offset, graph_offset;
  static bool calibrated;
  if (backend->replay && !calibrated) {
    double one, two, many;
    if (!time_empty_kernels(sampler->tools, 1, &one) || !time_empty_kernels(sampler->tools, 2, &two) ||
        !time_empty_kernels(sampler->tools, CALIBRATION_BATCH, &many))
      return false;
    double kernel = (many - two) / (CALIBRATION_BATCH - 2);
    direct_offset = fmax(one - kernel, 0);
    graph_offset = fmax(two - 2 * kernel, 0);
    calibrated = true;
  }
  sampler->offset = sampler->plan->graphs.size ? graph_offset : direct_offset;
  // The flush's buffer is made on first use, which must not happen behind a closed gate.
  return sampler_prepare(sampler);
}
