// gpu.time, gpu.loop, and the measuring behind gpu.bench.
#include "bindings/bindings.h"

#include "bindings/recorded.h"
#include "host/base/process.h"
#include "host/device/module.h"
#include "host/device/timing.h"

#include <string.h>

static void check_callable(lua_State *L, int index, const char *what) {
  if (!lua_isfunction(L, index)) raise_expected(L, index, what, "a function");
}

static int gpu_now(lua_State *L) {
  lua_pushnumber(L, clock_now());
  return 1;
}

// Called with the function, and the two events.
static int run_timed(lua_State *L) {
  DeviceObject *start = lua_touserdata(L, 2), *stop = start + 1;
  Origin origin = origin_here(L);
  Handle handle;
  double gpu = 0;
  check(L, object_handle(start, &handle) && object_handle(stop, &handle) && device_await(device_ticket()));
  double began = clock_now();
  check(L, event_record(start, origin));
  lua_pushvalue(L, 1);
  lua_call(L, 0, 0);
  check(L, event_record(stop, origin) && event_elapsed(start, stop, &gpu));
  double wall = clock_now() - began;
  device_note_idle();
  lua_createtable(L, 0, 2);
  set_number(L, "gpu", gpu);
  set_number(L, "wall", wall);
  return 1;
}

static int gpu_time(lua_State *L) {
  check_callable(L, 1, "gpu.time's argument");
  check(L, device_forbid_in_recording("calls gpu.time") && timing_prepare(true));
  DeviceObject events[2] = {{.kind = OBJECT_EVENT}, {.kind = OBJECT_EVENT}};
  lua_pushcfunction(L, run_timed);
  lua_pushvalue(L, 1);
  lua_pushlightuserdata(L, events);
  device_hold_cleanup(+1);
  int status = lua_pcall(L, 2, 1, 0);
  device_hold_cleanup(-1);
  object_release(&events[0]);
  object_release(&events[1]);
  return status == LUA_OK ? 1 : lua_error(L);
}

// Called with the count, the function, and whether to tell the worker of each step.
static int run_steps(lua_State *L) {
  bool announce = lua_toboolean(L, 3);
  for (lua_Integer step = 0, steps = lua_tointeger(L, 1); step < steps; step++) {
    lua_pushvalue(L, 2);
    lua_pushinteger(L, step + 1);
    lua_call(L, 1, 0);
    check(L, !process_interrupted || fail(FAILURE_INTERRUPT, "interrupted"));
    if (announce) check(L, device_post_value(REQUEST_LOOP_STEP, 0));
  }
  return 0;
}

static int gpu_loop(lua_State *L) {
  enum { WORTH_WATCHING = 12 };
  enum { WORTH_TAKING_OVER = 300 }; // from an enclosing loop, whose steps then go one by one
  static int depth;
  lua_Integer steps = check_whole(L, 1, "gpu.loop's count", LUA_MININTEGER, LUA_MAXINTEGER);
  check_callable(L, 2, "gpu.loop's second argument");
  bool announce = !device_is_recording() && steps >= (depth ? WORTH_TAKING_OVER : WORTH_WATCHING);
  lua_pushcfunction(L, run_steps);
  lua_pushinteger(L, steps);
  lua_pushvalue(L, 2);
  lua_pushboolean(L, announce);
  if (announce) check(L, device_post_value(REQUEST_LOOP_BEGIN, steps));
  depth++;
  int status = lua_pcall(L, 3, 0, 0);
  depth--;
  bool ended = !announce || !device_is_running() || device_post_value(REQUEST_LOOP_END, 0);
  if (status != LUA_OK) return lua_error(L);
  check(L, ended);
  return 0;
}

static double number_field(lua_State *L, int table, const char *key) {
  lua_getfield(L, table, key);
  double value = lua_tonumber(L, -1);
  lua_pop(L, 1);
  return value;
}

static StoppingRule read_rule(lua_State *L, int table) {
  const DeviceInfo *info = device_info();
  check(L, info);
  return (StoppingRule){(size_t)number_field(L, table, "samples"), number_field(L, table, "max_time"),
                        info->tolerance, info->resolution, number_field(L, table, "cutoff")};
}

static void push_summary(lua_State *L, const StoppingRule *rule, const double *samples, size_t count) {
  Summary summary = summarize(samples, count);
  lua_createtable(L, 0, 16);
  set_number(L, "median", summary.median);
  set_number(L, "mean", summary.mean);
  set_number(L, "min", summary.min);
  set_number(L, "max", summary.max);
  set_number(L, "error", summary.error);
  set_integer(L, "n", (lua_Integer)count);
  if (rule) set_boolean(L, "precise", is_precise(rule, &summary));
}

static void set_numbers(lua_State *L, const char *key, const double *numbers, size_t count) {
  lua_createtable(L, (int)count, 0);
  for (size_t i = 0; i < count; i++) {
    lua_pushnumber(L, numbers[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, key);
}

// Called with the function, the request and the counters' names.
static int record_and_measure(lua_State *L) {
  Measure *measure = lua_touserdata(L, 2);
  Measured measured;
  const double *staged;
  uint64_t generation = device_generation();
  lua_pushvalue(L, 1);
  lua_call(L, 0, 0);
  if (generation != device_generation())
    raise_mistake(L, "the recorded work was lost after %s", device_last_loss());
  const char *const *counters = string_list(L, 3);
  check(L, measure_recording(measure, counters, &measured, &staged));
  // A finalizer may use the device, and with it the staging area, as soon as Lua allocates.
  static double samples[MOST_SAMPLES];
  memcpy(samples, staged, measured.count * sizeof *samples);
  push_summary(L, &measure->rule, samples, measured.count);
  set_integer(L, "operations", (lua_Integer)measured.operations);
  set_integer(L, "restored_bytes", (lua_Integer)measured.restored_bytes);
  set_integer(L, "footprint", (lua_Integer)measured.footprint);
  set_number(L, "offset", measured.offset);
  set_boolean(L, "graph", measured.graph);
  set_boolean(L, "ungated", measured.ungated);
  set_numbers(L, "samples", samples, measured.count);
  if (measure->counter_count) set_numbers(L, "counters", measured.counters, measure->counter_count);
  if (measure->energy) set_number(L, "energy", measured.joules);
  return 1;
}

// core.measure(fn, { mode =, samples =, max_time =, cutoff =, metric_names =, energy = })
static int core_measure(lua_State *L) {
  static const char *const modes[] = {"cold", "warm", "batch", NULL};
  check_callable(L, 1, "the work to time");
  check(L, device_forbid_in_recording("calls gpu.bench"));
  lua_getfield(L, 2, "mode");
  Measure measure = {.mode = luaL_checkoption(L, -1, NULL, modes), .rule = read_rule(L, 2)};
  measure.energy = lua_getfield(L, 2, "energy") != LUA_TNIL;
  lua_pushcfunction(L, record_and_measure);
  lua_pushvalue(L, 1);
  lua_pushlightuserdata(L, &measure);
  lua_getfield(L, 2, "metric_names");
  check(L, device_record(true));
  int status = lua_pcall(L, 3, 1, 0);
  bool ended = device_record(false);
  recorded_settle(L, status == LUA_OK && ended);
  if (status != LUA_OK) return lua_error(L);
  check(L, ended);
  return 1;
}

// core.summarize(samples, rule, seconds_spent) returns their summary and, with a rule, how many more are
// wanted.
static int core_summarize(lua_State *L) {
  size_t count = lua_rawlen(L, 1);
  luaL_argcheck(L, count > 0, 1, "no samples");
  lua_settop(L, 3);
  double *samples = lua_newuserdatauv(L, count * sizeof *samples, 0);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, 1, (lua_Integer)i + 1);
    samples[i] = lua_tonumber(L, -1);
    lua_pop(L, 1);
  }
  StoppingRule rule = lua_istable(L, 2) ? read_rule(L, 2) : (StoppingRule){0};
  push_summary(L, lua_istable(L, 2) ? &rule : NULL, samples, count);
  lua_pushinteger(
      L, lua_istable(L, 2) ? (lua_Integer)samples_wanted(&rule, samples, count, lua_tonumber(L, 3)) : 0);
  return 2;
}

void open_timing(lua_State *L) {
  static const luaL_Reg functions[] = {{"now", gpu_now},
                                       {"time", gpu_time},
                                       {"loop", gpu_loop},
                                       {"measure", core_measure},
                                       {"summarize", core_summarize},
                                       {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
  set_integer(L, "most_samples", MOST_SAMPLES);
  set_integer(L, "most_counters", MOST_COUNTERS);
}
