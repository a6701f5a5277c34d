// The device's properties, the choice of it, and the scopes and limits that sweeps put on it.
#include "bindings/buffer.h"

#include "host/base/process.h"
#include "host/device/allocation.h"

#define SCOPE_CLASS "scope"
#define WATCH_CLASS "watch"

// core.choose(device, sanitize), where device is "cpu" or a GPU's number.
static int core_choose(lua_State *L) {
  bool is_gpu = lua_isinteger(L, 1);
  check(L, device_forbid_in_recording("changes the device"));
  device_choose(
      (DeviceChoice){is_gpu ? "cuda" : "cpu", (int)lua_tointeger(L, 1), is_gpu && lua_toboolean(L, 2)});
  return 0;
}

static int core_properties(lua_State *L) {
  const DeviceInfo *info = device_info();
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
    set_integer(L, "id", device_chosen().ordinal);
  else
    set_string(L, "id", device_chosen().backend);
  set_boolean(L, "watchdog", info->watchdog);
  if (*info->uuid) set_string(L, "uuid", info->uuid);
  if (info->clock) set_number(L, "clock", info->clock);
  if (info->peak_bandwidth) set_number(L, "peak_bandwidth", info->peak_bandwidth);
  if (!info->driver_version) return 1;
  lua_pushfstring(L, "%d.%d", info->driver_version / 1000, info->driver_version % 1000 / 10);
  lua_setfield(L, -2, "driver");
  return 1;
}

static int core_startup(lua_State *L) {
  check(L, device_info() && device_await(device_ticket()));
  double driver = device_queue()->driver_seconds, context = device_queue()->context_seconds;
  lua_createtable(L, 0, 2);
  set_number(L, "driver", driver);
  set_number(L, "context", context);
  return 1;
}

static int core_free_memory(lua_State *L) {
  check(L, device_forbid_in_recording("asks for the free memory") && device_sync());
  const Reply *reply = device_call_value(REQUEST_FREE_MEMORY, 0);
  check(L, reply);
  lua_pushinteger(L, (lua_Integer)reply->value);
  return 1;
}

// core.watch() returns what must be closed to end the watch.
static int core_watch(lua_State *L) {
  new_object(L, WATCH_CLASS, 0, 0);
  check(L, device_post_value(REQUEST_WATCH, true));
  return 1;
}

static int watch_close(lua_State *L) {
  check(L, !device_is_running() || device_post_value(REQUEST_WATCH, false));
  return 0;
}

// core.conditions(): since core.watch, the most other processes on the GPU, and what throttled it. Nothing if
// unknown.
static int core_conditions(lua_State *L) {
  const Reply *reply = device_call_value(REQUEST_CONDITIONS, 0);
  check(L, reply);
  Conditions conditions = reply->conditions;
  if (!conditions.is_known) return 0;
  lua_pushinteger(L, conditions.other_processes);
  lua_pushstring(L, *conditions.throttled_by ? conditions.throttled_by : NULL);
  return 2;
}

static int core_generation(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)device_generation());
  return 1;
}

// core.set_timeout(seconds, is_deadline)
static int core_set_timeout(lua_State *L) {
  double seconds = luaL_optnumber(L, 1, 0);
  device_set_timeout(seconds, lua_toboolean(L, 2) ? clock_now() + seconds : 0);
  return 0;
}

// core.count_buffers() returns how many are on the device, and the bytes of all.
static int core_count_buffers(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)scope_count(0, UINT64_MAX, false));
  lua_pushinteger(L, (lua_Integer)allocation_live_bytes());
  return 2;
}

typedef struct {
  uint64_t mark, end; // of the allocations that were saved
  size_t saved_count;
  Handle snapshot;
  uint64_t generation;
} Scope;

// core.scope(): the buffers made until it is closed are freed then.
static int core_scope(lua_State *L) {
  Scope *scope = new_object(L, SCOPE_CLASS, sizeof *scope, 1);
  scope->mark = scope_open();
  return 1;
}

static int method_close(lua_State *L) {
  Scope *scope = luaL_checkudata(L, 1, SCOPE_CLASS);
  if (scope->generation == device_generation())
    device_defer(&(Subject){REQUEST(FORGET, Subject), scope->snapshot}.head);
  if (scope->mark) scope_close(scope->mark);
  *scope = (Scope){0};
  return 0;
}

// scope:save(buffers) copies the scope's own, and those of the list that are older, which it counts. The user
// value keeps the roots of the second kind as its keys.
static int method_save(lua_State *L) {
  Scope *scope = luaL_checkudata(L, 1, SCOPE_CLASS);
  size_t listed = lua_rawlen(L, 2), count = 0;
  Address *older = lua_newuserdatauv(L, listed * sizeof *older, 0);
  lua_newtable(L);
  int roots = lua_gettop(L);
  lua_gc(L, LUA_GCCOLLECT); // so that temporaries are neither copied nor missed later
  for (size_t i = 0; i < listed; i++, lua_settop(L, roots)) {
    lua_rawgeti(L, 2, (lua_Integer)i + 1);
    Allocation *allocation = &((Buffer *)luaL_checkudata(L, -1, BUFFER_CLASS))->root->allocation;
    if (allocation->serial >= scope->mark || !allocation_check(allocation)) continue;
    buffer_push_root(L, roots + 1);
    lua_pushvalue(L, -1);
    if (lua_rawget(L, roots) != LUA_TNIL) continue;
    check(L, allocation_address(allocation, &older[count++]));
    lua_pop(L, 1);
    lua_pushboolean(L, true);
    lua_rawset(L, roots);
  }
  lua_setiuservalue(L, 1, 1);
  check(L, scope_save(scope->mark, older, count, &scope->snapshot, &scope->end));
  scope->generation = device_generation();
  scope->saved_count = scope_count(scope->mark, scope->end, true);
  lua_pushinteger(L, (lua_Integer)count);
  return 1;
}

// Returns false if a saved buffer is gone.
static int method_restore(lua_State *L) {
  const Scope *scope = luaL_checkudata(L, 1, SCOPE_CLASS);
  bool intact = scope->generation == device_generation() &&
                scope_count(scope->mark, scope->end, true) == scope->saved_count;
  lua_getiuservalue(L, 1, 1);
  for (lua_pushnil(L); intact && lua_next(L, -2); lua_pop(L, 1))
    intact = allocation_check(&((Buffer *)lua_touserdata(L, -2))->allocation);
  if (intact)
    check(L,
          device_post_work(&(Subject){REQUEST(RESTORE, Subject), scope->snapshot}.head, (Origin){0}, NULL));
  lua_pushboolean(L, intact);
  return 1;
}

void open_device(lua_State *L) {
  static const luaL_Reg methods[] = {{"save", method_save}, {"restore", method_restore}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"choose", core_choose},
                                       {"properties", core_properties},
                                       {"startup", core_startup},
                                       {"free_memory", core_free_memory},
                                       {"generation", core_generation},
                                       {"set_timeout", core_set_timeout},
                                       {"count_buffers", core_count_buffers},
                                       {"scope", core_scope},
                                       {"watch", core_watch},
                                       {"conditions", core_conditions},
                                       {NULL, NULL}};
  define_class(L, SCOPE_CLASS, (luaL_Reg[]){{"__close", method_close}, {NULL, NULL}}, methods);
  define_class(L, WATCH_CLASS, (luaL_Reg[]){{"__close", watch_close}, {NULL, NULL}}, NULL);
  luaL_setfuncs(L, functions, 0);
}
