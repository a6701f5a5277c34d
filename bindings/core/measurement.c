// The measuring behind gpu.bench.
#include "bindings/core/checkpoint.h"

#include "host/base/process.h"
#include "host/client/measurement.h"

static double number_field(lua_State *L, int table, const char *key) {
  lua_getfield(L, table, key);
  double value = lua_tonumber(L, -1);
  lua_pop(L, 1);
  return value;
}

static StoppingRule read_rule(lua_State *L, int table) {
  const DeviceInfo *info = device_info(device_of(L));
  check(L, info);
  return (StoppingRule){.samples = (size_t)number_field(L, table, "samples"),
                        .max_time = number_field(L, table, "max_time"),
                        .tolerance = info->tolerance,
                        .resolution = info->resolution,
                        .cutoff = number_field(L, table, "cutoff")};
}

static void push_summary(lua_State *L, const StoppingRule *rule, Summary summary, size_t count) {
  lua_createtable(L, 0, 24);
  set_number(L, "median", summary.median);
  set_number(L, "mean", summary.mean);
  set_number(L, "min", summary.min);
  set_number(L, "max", summary.max);
  set_number(L, "error", summary.error);
  set_integer(L, "n", (lua_Integer)count);
  if (rule) set_boolean(L, "precise", summary.error <= error_wanted(rule, summary.median));
}

static void set_numbers(lua_State *L, const char *key, const double *numbers, size_t count) {
  lua_createtable(L, (int)count, 0);
  for (size_t i = 0; i < count; i++) {
    lua_pushnumber(L, numbers[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, key);
}

static void set_evidence(lua_State *L, const Measurement *measurement) {
  size_t start = measurement->measured.count * sizeof(double);
  lua_pushlstring(L, measurement->samples.data + start, measurement->samples.size - start);
  lua_setfield(L, -2, "evidence");
}

static void push_measurement(lua_State *L, const Measurement *measurement) {
  const Method *method = &measurement->method;
  const Measured *measured = &measurement->measured;
  push_summary(L, &method->rule, measured->summary, measured->count);
  set_integer(L, "operations", (lua_Integer)measured->operations);
  set_integer(L, "restored_bytes", (lua_Integer)measured->restored_bytes);
  set_integer(L, "footprint", (lua_Integer)measured->footprint);
  set_integer(L, "cached_bytes", (lua_Integer)measured->cached_bytes);
  set_number(L, "offset", measured->timer.offset);
  if (measured->timer.tick) set_number(L, "jitter", measured->timer.jitter);
  if (measured->clock) set_number(L, "clock", measured->clock);
  if (measured->clock_state != CLOCK_UNKNOWN)
    set_boolean(L, "slowed", measured->clock_state == CLOCK_LOWERED);
  if (measured->written || measured->unwritten) {
    set_integer(L, "written", (lua_Integer)measured->written);
    set_integer(L, "unwritten", (lua_Integer)measured->unwritten);
  }
  set_boolean(L, "graph", measured->graph);
  if (measured->host_way == HOST_AWAITED) set_string(L, "host_flag", "host time");
  if (measured->host_way == HOST_QUEUED && measured->operations > 1) set_string(L, "host_flag", "uncaptured");
  set_boolean(L, "ungated", measured->ungated);
  set_numbers(L, "samples", (const double *)measurement->samples.data, measured->count);
  if (method->explains)
    set_evidence(L, measurement);
  else if (method->counter_count)
    set_numbers(L, "counters", measured->counters, method->counter_count);
  if (method->energy) set_number(L, "energy", measured->joules);
  if (!method->keeps_outputs) return;
  set_integer(L, "outputs", measured->outputs);
  set_integer(L, "kept_outputs", measured->kept_outputs);
}

static bool end_measurement(void *measurement, bool is_failing) {
  return measurement_end(measurement, is_failing);
}

static bool flag_field(lua_State *L, int table, const char *key) {
  lua_getfield(L, table, key);
  bool value = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return value;
}

static Method read_method(lua_State *L, int table) {
  static const char *const modes[] = {"cold", "warm", "batch", "sustained", NULL};
  lua_getfield(L, table, "mode");
  Method method = {.mode = luaL_checkoption(L, -1, NULL, modes),
                   .rule = read_rule(L, table),
                   .energy = flag_field(L, table, "energy"),
                   .explains = flag_field(L, table, "explains"),
                   .keeps_checkpoint = flag_field(L, table, "undone"),
                   .keeps_outputs = flag_field(L, table, "checked")};
  method.counts_fresh = method.keeps_checkpoint && !method.keeps_outputs;
  lua_pop(L, 1);
  return method;
}

// core.measure(fn, method) returns the measurement and, if the method is `undone`, a checkpoint.
static int core_measure(lua_State *L) {
  enum { WORK = 1, METHOD, CHECKPOINT };
  check_callable(L, WORK, "the work to time");
  lua_settop(L, METHOD);
  Method method = read_method(L, METHOD);
  Checkpoint *checkpoint = checkpoint_push(L);
  Measurement *measurement = push_finally(L, end_measurement, sizeof *measurement);
  *measurement = (Measurement){.method = method, .checkpoint = checkpoint};
  check(L, measurement_begin(measurement, device_of(L)));
  lua_pushvalue(L, WORK);
  lua_call(L, 0, 0);
  lua_getfield(L, METHOD, "metric_names");
  check(L, measurement_take(measurement, string_list(L, lua_gettop(L))));
  push_measurement(L, measurement);
  if (!method.keeps_checkpoint) return 1;
  lua_pushvalue(L, CHECKPOINT);
  return 2;
}

typedef struct {
  lua_State *L;
  double *samples, began;
  size_t count;
} WallClock;

static bool take_by_wall_clock(void *context, size_t count, const double **samples, double *seconds_spent) {
  WallClock *clock = context;
  for (; count; count--) {
    lua_pushvalue(clock->L, 1);
    lua_call(clock->L, 0, 1);
    clock->samples[clock->count++] = lua_tonumber(clock->L, -1);
    lua_pop(clock->L, 1);
  }
  *samples = clock->samples;
  *seconds_spent = clock_now() - clock->began;
  return true;
}

// core.sample(take, method) calls `take` for each sample's seconds, and returns their summary.
static int core_sample(lua_State *L) {
  StoppingRule rule = read_rule(L, 2);
  size_t most = rule.samples ? rule.samples : MOST_SAMPLES, count;
  WallClock clock = {L, lua_newuserdatauv(L, most * sizeof(double), 0), clock_now(), 0};
  check(L, sample_until_known(&rule, (SampleSource){take_by_wall_clock, &clock}, FEWEST_SAMPLES, &count));
  push_summary(L, &rule, summarize(clock.samples, count), count);
  set_numbers(L, "samples", clock.samples, count);
  return 1;
}

// core.summarize(samples)
static int core_summarize(lua_State *L) {
  size_t count = lua_rawlen(L, 1);
  luaL_argcheck(L, count > 0, 1, "no samples");
  double *samples = lua_newuserdatauv(L, count * sizeof *samples, 0);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, 1, (lua_Integer)i + 1);
    samples[i] = lua_tonumber(L, -1);
    lua_pop(L, 1);
  }
  push_summary(L, NULL, summarize(samples, count), count);
  return 1;
}

void open_measurement(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"measure", core_measure}, {"sample", core_sample}, {"summarize", core_summarize}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
  set_integer(L, "most_samples", MOST_SAMPLES);
  set_integer(L, "most_counters", MOST_COUNTERS);
}
