#include "host/worker/measure/timer.h"

#include "host/worker/memory/cache.h"
#include "host/worker/submit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
  FEWEST_READINGS = 6 * BLOCK_SAMPLES,
  MOST_READINGS = 4096,
  SLOPE_READINGS = 2 * BLOCK_SAMPLES,
  CHAIN = 34,
  LARGEST_SAMPLED_BYTES = 256 << 10, // of a fill or copy: large enough for the driver to go the same way
  MOST_TRANSFERS = 16,
};
static const double WORTH_DITHERING = 100e-9;

static double tick;

static double dither(void) { return tick > WORTH_DITHERING ? 2 * tick : 0; }

// The readings of one kind of work under one state of the cache.
typedef struct {
  Bytes readings;
  Blocks summary;
} Series;

typedef struct {
  const Request *operation;
  size_t repeats;
  bool as_graph, cold;
} Probe;

static bool extend(Series *series, Probe probe, size_t count) {
  Plan plan;
  Sampler sampler = {.plan = &plan, .cold = probe.cold, .dither = dither()};
  Work work = {probe.operation, request_after(probe.operation)};
  if (!probe.as_graph) plan_build_direct(&plan, work, probe.repeats);
  bool ok = !probe.as_graph || plan_build(&plan, work, probe.repeats);
  ok = ok && sampler_take(&sampler, count, &series->readings);
  if (ok) {
    const double *readings = (const double *)series->readings.data;
    size_t all = COUNT_IN(double, &series->readings);
    double stall = summarize(readings, all).median / 2;
    series->summary = summarize_blocks(readings, all, stall, &(Timer){.tick = tick});
  }
  return AND_CLEAN_UP(ok, plan_free(&plan));
}

static bool refine(Series *series, Probe probe, double precision) {
  for (;;) {
    size_t count = COUNT_IN(double, &series->readings);
    if (count >= MOST_READINGS || (count && series->summary.error <= precision)) return true;
    if (!extend(series, probe, count ? round_up(count / 2, BLOCK_SAMPLES) : FEWEST_READINGS)) return false;
  }
}

// What each further operation adds to a long chain of them, which is what the profiler gives one.
static bool find_slope(const Request *operation, bool as_graph, double *seconds) {
  Series two = {0}, many = {0};
  bool ok = extend(&two, (Probe){operation, 2, as_graph, false}, SLOPE_READINGS) &&
            extend(&many, (Probe){operation, CHAIN, as_graph, false}, SLOPE_READINGS);
  *seconds = (many.summary.mean - two.summary.mean) / (CHAIN - 2);
  bytes_free(&two.readings);
  bytes_free(&many.readings);
  return ok;
}

typedef union {
  Launch launch;
  uint64_t room[sizeof(Launch) / sizeof(uint64_t) + 1];
} ToolLaunch;

static ToolLaunch launch_of(Handle tool, uint64_t argument) {
  ToolLaunch made = {.room = {0}};
  made.launch.head = (Request){.size = sizeof made, .kind = REQUEST_LAUNCH};
  made.launch.function = tool;
  made.launch.shape = (Shape){.grid = {1, 1, 1}, .block = {1, 1, 1}};
  made.room[COUNT_OF(made.room) - 1] = argument;
  return made;
}

// The least by which readings of work of many lengths differ.
static bool find_tick(void) {
  enum { LENGTHS = 4, EACH = 6, STEP_CYCLES = 1237 };
  const double rounding = 2e-9; // of milliseconds in a float
  Series series = {0};
  bool ok = true;
  tick = 0.5e-6; // as cuda.h has it, to dither by
  for (int i = 0; ok && i < LENGTHS; i++) {
    ToolLaunch pause = launch_of(tools.pause, (uint64_t)i * STEP_CYCLES);
    ok = extend(&series, (Probe){&pause.launch.head, 1, false, false}, EACH);
  }
  double least = INFINITY;
  FOR_EACH_IN(double, one, &series.readings) {
    FOR_EACH_IN(double, other, &series.readings) {
      if (*one - *other > rounding) least = fmin(least, *one - *other);
    }
  }
  bytes_free(&series.readings);
  tick = !ok ? 0 : isfinite(least) ? least : tick;
  return ok;
}

static Timer timer_from(const Series *series, double true_seconds) {
  const Blocks *summary = &series->summary;
  return (Timer){tick, summary->jitter, summary->block_jitter, summary->mean - true_seconds, summary->error};
}

static bool calibrate_kernels(bool as_graph, bool cold, double precision, Timer *timer) {
  static Series all[2][2];
  static double kernel_seconds;
  // Not the kernel that comes before the first event, since work never is.
  ToolLaunch empty = launch_of(tools.pause, 0);
  Series *series = &all[as_graph][cold];
  size_t kernels = as_graph ? 2 : 1;
  double slope = kernel_seconds;
  if (!slope && !find_slope(&empty.launch.head, true, &slope)) return false;
  kernel_seconds = slope;
  if (!refine(series, (Probe){&empty.launch.head, kernels, as_graph, cold}, precision)) return false;
  *timer = timer_from(series, (double)kernels * kernel_seconds);
  return true;
}

// The driver does a fill or a copy with a kernel, an engine or a few commands, by its size and its ends.
typedef struct {
  uint64_t kind, bytes, width, to_host, from_host;
} Route;

typedef struct {
  Route route;
  Series series[2]; // warm and cold
  double true_seconds;
} KnownRoute;

typedef union {
  Request head;
  Fill fill;
  Copy copy;
} FillOrCopy;

static bool is_on_host(Address address) {
  const Region *region = region_at(address);
  return region && region->mapping;
}

static Route shorten(const Request *operation, FillOrCopy *part) {
  memcpy(part, operation, operation->size);
  if (operation->kind == REQUEST_FILL) {
    Fill *fill = &part->fill;
    if (fill->count * fill->width > LARGEST_SAMPLED_BYTES) fill->count = LARGEST_SAMPLED_BYTES / fill->width;
    return (Route){REQUEST_FILL, fill->count * fill->width, fill->width, is_on_host(fill->to), false};
  }
  Copy *copy = &part->copy;
  if (copy->bytes > LARGEST_SAMPLED_BYTES) copy->bytes = LARGEST_SAMPLED_BYTES;
  return (Route){REQUEST_COPY, copy->bytes, 1, is_on_host(copy->to), is_on_host(copy->from)};
}

static KnownRoute *know_route(Route route) {
  static KnownRoute known[MOST_TRANSFERS];
  static size_t next;
  for (size_t i = 0; i < MOST_TRANSFERS; i++)
    if (memcmp(&known[i].route, &route, sizeof route) == 0) return &known[i];
  KnownRoute *oldest = &known[next++ % MOST_TRANSFERS];
  for (size_t i = 0; i < COUNT_OF(oldest->series); i++) bytes_free(&oldest->series[i].readings);
  *oldest = (KnownRoute){.route = route};
  return oldest;
}

// A fill reads nothing, so the profiler gives it the same time from a cold cache. A copy is calibrated on a
// warm one, since a miss belongs to its own time. If it has a kernel's offset it is one, and a flush adds as
// much to it as to any.
static bool calibrate_transfer(const Request *operation, bool cold, double precision, Timer *timer) {
  FillOrCopy part;
  KnownRoute *known = know_route(shorten(operation, &part));
  double direct, in_graph;
  if (!known->true_seconds) {
    if (!find_slope(&part.head, false, &direct) || !find_slope(&part.head, true, &in_graph)) return false;
    known->true_seconds = fmin(direct, in_graph);
  }
  bool probes_cold = cold && operation->kind == REQUEST_FILL;
  double each = cold == probes_cold ? precision : precision / sqrt(3);
  Series *series = &known->series[probes_cold];
  if (!refine(series, (Probe){&part.head, 1, false, probes_cold}, each)) return false;
  *timer = timer_from(series, known->true_seconds);
  if (cold == probes_cold) return true;
  Timer warm_kernel, cold_kernel;
  if (!calibrate_kernels(false, false, each, &warm_kernel)) return false;
  if (fabs(timer->offset - warm_kernel.offset) > warm_kernel.offset / 4) return true;
  if (!calibrate_kernels(false, true, each, &cold_kernel)) return false;
  timer->offset += cold_kernel.offset - warm_kernel.offset;
  timer->offset_error = hypot(timer->offset_error, hypot(cold_kernel.offset_error, warm_kernel.offset_error));
  timer->jitter = fmax(timer->jitter, cold_kernel.jitter);
  timer->block_jitter = fmax(timer->block_jitter, cold_kernel.block_jitter);
  return true;
}

bool timer_calibrate(Sampler *sampler, double precision, Timer *timer) {
  *timer = (Timer){0};
  if (sampler->cold && !cache_flush(false)) return false;
  if (!backend->replay) return true;
  if (!tick && !find_tick()) return false;
  sampler->dither = dither();
  const Request *first = work_in(&sampler->plan->requests).first;
  bool is_graph = sampler->plan->graphs.size > 0;
  if (sampler->plan->operations > 1 || first->kind == REQUEST_LAUNCH)
    return calibrate_kernels(is_graph, sampler->cold, precision, timer);
  return sampler_restore(sampler) && calibrate_transfer(first, sampler->cold, precision, timer);
}
