// The device's trace, as a list of records.
#include "bindings/core/bindings.h"

#include "host/client/sites.h"
#include "host/client/timing.h"

#include <string.h>

// core.trace(on)
static int core_trace(lua_State *L) {
  check(L, trace_switch(device_of(L), lua_toboolean(L, 1)));
  return 0;
}

// Records share equal shapes: a million of them would otherwise take twice the memory.
static void set_shape(lua_State *L, int shapes, const char *key, const uint32_t extent[3]) {
  lua_pushlstring(L, (const char *)extent, 3 * sizeof *extent);
  lua_pushvalue(L, -1);
  if (lua_rawget(L, shapes) != LUA_TNIL) {
    lua_setfield(L, -3, key);
    lua_pop(L, 1);
    return;
  }
  lua_pushvalue(L, -3);
  set_extent(L, key, (int[]){(int)extent[0], (int)extent[1], (int)extent[2]});
  lua_getfield(L, -1, key);
  lua_replace(L, -3);
  lua_pop(L, 1);
  lua_rawset(L, shapes);
}

// core.take_trace() returns the records since the last call. Their starts count from the first that there
// ever was.
static int core_take_trace(lua_State *L) {
  static Bytes trace; // not on the stack, where an error would leak it
  static int64_t origin;
  size_t count;
  bytes_clear(&trace);
  check(L, trace_fetch(device_of(L), &trace, &count));
  const TraceRecord *records = (const TraceRecord *)trace.data;
  lua_settop(L, 0);
  lua_newtable(L);
  lua_createtable(L, (int)count, 0);
  for (size_t i = 0; i < count; i++) {
    const TraceRecord *record = &records[i];
    if (!origin) origin = record->start;
    lua_createtable(L, 0, 8);
    set_string(L, "kind", trace_kind_name(record));
    set_string(L, "name", (const char *)(records + count) + record->name);
    set_number(L, "start", (double)(record->start - origin) * 1e-9);
    set_number(L, "duration", (double)(record->end - record->start) * 1e-9);
    set_integer(L, "stream", record->stream);
    if (record->grid[0]) {
      set_shape(L, 1, "grid", record->grid);
      set_shape(L, 1, "block", record->block);
    } else {
      set_integer(L, "bytes", (lua_Integer)record->bytes);
    }
    if (record->site.line) {
      lua_pushfstring(L, "%s:%d", site_file_name(record->site), record->site.line);
      lua_setfield(L, -2, "line");
    }
    lua_rawseti(L, 2, (lua_Integer)i + 1);
  }
  bytes_free(&trace);
  return 1;
}

// core.site_file(file, line) names the file of a site that the worker has sent back.
static int core_site_file(lua_State *L) {
  lua_pushstring(L, site_file_name((Site){luaL_checkinteger(L, 1), luaL_checkinteger(L, 2)}));
  return 1;
}

void open_trace(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"trace", core_trace}, {"take_trace", core_take_trace}, {"site_file", core_site_file}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
