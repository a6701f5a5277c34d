// The device's properties, the choice of it, and the limits that sweeps put on it.
#include "bindings/core/bindings.h"

#include "host/base/process.h"
#include "host/client/allocation.h"
#include "host/client/builtins.h"

#define WATCH_CLASS "watch"

// core.choose(device, sanitize), where device is "cpu" or a GPU's number.
static int core_choose(lua_State *L) {
  bool is_gpu = lua_isinteger(L, 1);
  DeviceChoice choice = {is_gpu ? "cuda" : "cpu", (int)lua_tointeger(L, 1), lua_toboolean(L, 2)};
  check(L, device_choose(device_of(L), choice));
  return 0;
}

static int core_properties(lua_State *L) {
  const DeviceInfo *info = device_info(device_of(L));
  check(L, info);
  lua_newtable(L);
  set_string(L, "name", info->name);
  set_string(L, "arch", info->arch);
  set_integer(L, "count", info->count);
  set_integer(L, "sms", info->sms);
  set_integer(L, "memory", (lua_Integer)info->memory);
  set_integer(L, "l2", (lua_Integer)info->l2);
  set_integer(L, "max_shared", info->max_shared);
  set_integer(L, "max_threads", info->max_threads);
  set_integer(L, "threads_per_sm", info->threads_per_sm);
  set_extent(L, "max_block", info->max_block);
  set_extent(L, "max_grid", info->max_grid);
  set_number(L, "precision", info->tolerance);
  if (*info->uuid)
    set_integer(L, "id", device_of(L)->choice.ordinal);
  else
    set_string(L, "id", device_of(L)->choice.backend);
  set_boolean(L, "watchdog", info->watchdog);
  if (*info->uuid) set_string(L, "uuid", info->uuid);
  if (info->clock) set_number(L, "clock", info->clock);
  // A MIG slice has a share of the bandwidth, and cuda.h does not say whose bus the driver describes.
  if (info->peak_bandwidth && !info->is_mig) set_number(L, "peak_bandwidth", info->peak_bandwidth);
  if (!info->driver_version) return 1;
  lua_pushfstring(L, "%d.%d", info->driver_version / 1000, info->driver_version % 1000 / 10);
  lua_setfield(L, -2, "driver");
  return 1;
}

static int core_startup(lua_State *L) {
  double driver, context;
  check(L, device_startup(device_of(L), &driver, &context));
  lua_createtable(L, 0, 2);
  set_number(L, "driver", driver);
  set_number(L, "context", context);
  return 1;
}

static int core_free_memory(lua_State *L) {
  uint64_t bytes;
  check(L, device_free_memory(device_of(L), &bytes));
  lua_pushinteger(L, (lua_Integer)bytes);
  return 1;
}

static uint64_t read_limit(lua_State *L, const char *name) {
  return push_option(L, 1, name) ? check_whole(L, -1, name, 1, LUA_MAXINTEGER) : 0;
}

static int gpu_limits(lua_State *L) {
  static const char *const keys[] = {"stack", "heap", "printf", NULL};
  lua_settop(L, 1);
  check_options(L, 1, "gpu.limits", keys);
  LimitValues values = {read_limit(L, "stack"), read_limit(L, "heap"), read_limit(L, "printf")};
  check(L, device_limit(device_of(L), &values));
  lua_newtable(L);
  if (values.stack) set_integer(L, "stack", (lua_Integer)values.stack);
  if (values.heap) set_integer(L, "heap", (lua_Integer)values.heap);
  if (values.printf) set_integer(L, "printf", (lua_Integer)values.printf);
  return 1;
}

// core.keep_memory(on): while on, the worker holds on to more of what it has used, for the next point.
static int core_keep_memory(lua_State *L) {
  check(L, device_keep_memory(device_of(L), lua_toboolean(L, 1)));
  return 0;
}

static int core_heap_launches(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)device_of(L)->launches_with_heap);
  return 1;
}

static int core_heap_in_use(lua_State *L) {
  bool in_use;
  check(L, builtins_heap_in_use(device_of(L), &in_use));
  lua_pushboolean(L, in_use);
  return 1;
}

// core.watch() returns what must be closed to end the watch.
static int core_watch(lua_State *L) {
  new_object(L, WATCH_CLASS, 0, 0);
  check(L, device_watch(device_of(L), true));
  return 1;
}

static int watch_close(lua_State *L) {
  check(L, device_watch(device_of(L), false));
  return 0;
}

// core.conditions(): the worst since core.watch, as conditions.lua describes it.
static int core_conditions(lua_State *L) {
  Conditions found;
  check(L, device_conditions(device_of(L), &found));
  lua_newtable(L);
  if (found.is_gpu) set_boolean(L, "gpu", true);
  if (found.is_mig) set_boolean(L, "mig", true);
  if (found.under_mps) set_boolean(L, "mps", true);
  if (found.knows_others) set_integer(L, "others", found.other_processes);
  if (found.knows_other_slices) set_integer(L, "on_other_slices", found.on_other_slices);
  if (found.knows_throttling) set_boolean(L, "throttled_by", false);
  if (*found.throttled_by) set_string(L, "throttled_by", found.throttled_by);
  return 1;
}

static int core_count_gpus(lua_State *L) {
  DeviceInfo first;
  check(L, device_describe_first(&first));
  lua_pushinteger(L, first.count);
  return 1;
}

static int core_generation(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)device_of(L)->generation);
  return 1;
}

// core.set_timeout(seconds, is_deadline)
static int core_set_timeout(lua_State *L) {
  double seconds = luaL_optnumber(L, 1, 0);
  device_set_timeout(device_of(L), seconds, lua_toboolean(L, 2) ? clock_now() + seconds : 0);
  return 0;
}

// core.count_buffers() returns how many are on the device, and the bytes of all.
static int core_count_buffers(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)allocations_count(device_of(L), 0, UINT64_MAX, false));
  lua_pushinteger(L, (lua_Integer)device_of(L)->allocations.live_bytes);
  return 2;
}

void open_device(lua_State *L) {
  static const luaL_Reg functions[] = {{"choose", core_choose},
                                       {"properties", core_properties},
                                       {"startup", core_startup},
                                       {"free_memory", core_free_memory},
                                       {"generation", core_generation},
                                       {"set_timeout", core_set_timeout},
                                       {"count_buffers", core_count_buffers},
                                       {"watch", core_watch},
                                       {"heap_launches", core_heap_launches},
                                       {"heap_in_use", core_heap_in_use},
                                       {"limits", gpu_limits},
                                       {"keep_memory", core_keep_memory},
                                       {"conditions", core_conditions},
                                       {"count_gpus", core_count_gpus},
                                       {NULL, NULL}};
  define_class(L, WATCH_CLASS, (luaL_Reg[]){{"__close", watch_close}, {NULL, NULL}}, NULL);
  luaL_setfuncs(L, functions, 0);
}
