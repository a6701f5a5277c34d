#include "bindings/recorded.h"

#include "bindings/pointees.h"

// Maps each root that was written to what was known before, and each variable or slice of one that was copied
// into to true.
#define WRITTEN "culua.recorded_writes"
#define COPIED "culua.recorded_copies"
enum { RECORD = 1, POINTEES = 2 }; // user values of the generation that its pointers were written in

static void save_knowledge(lua_State *L, int index) {
  const Buffer *root = ((Buffer *)lua_touserdata(L, index))->root;
  luaL_getsubtable(L, LUA_REGISTRYINDEX, WRITTEN);
  int written = lua_gettop(L);
  buffer_push_root(L, index);
  if (lua_rawget(L, written) != LUA_TNIL) return;
  buffer_push_root(L, index);
  *(uint64_t *)lua_newuserdatauv(L, sizeof(uint64_t), 2) = root->pointers_written_in;
  buffer_push_record(L, root);
  lua_setiuservalue(L, -2, RECORD);
  pointees_push_copy(L, index);
  lua_setiuservalue(L, -2, POINTEES);
  lua_rawset(L, written);
}

void recorded_write(lua_State *L, int index, bool is_copy) {
  if (!device_is_recording()) return;
  int top = lua_gettop(L);
  save_knowledge(L, index);
  if (is_copy && ((Buffer *)lua_touserdata(L, index))->root->allocation.variable) {
    luaL_getsubtable(L, LUA_REGISTRYINDEX, COPIED);
    lua_pushvalue(L, index);
    lua_pushboolean(L, true);
    lua_rawset(L, -3);
  }
  lua_settop(L, top);
}

// Pushes the table, and leaves none in its place.
static int take(lua_State *L, const char *name) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, name);
  lua_pushnil(L);
  lua_setfield(L, LUA_REGISTRYINDEX, name);
  return lua_gettop(L);
}

static void put_back(lua_State *L, int index, int saved) {
  Buffer *root = lua_touserdata(L, index);
  lua_getiuservalue(L, saved, RECORD);
  if (root->allocation.variable)
    variable_recall(root->allocation.variable, lua_tostring(L, -1), lua_rawlen(L, -1));
  lua_getiuservalue(L, saved, POINTEES);
  if (root->holds_pointers) pointees_replace(L, index, 0, buffer_bytes(root), lua_gettop(L), 0);
  root->pointers_written_in = *(uint64_t *)lua_touserdata(L, saved);
}

void recorded_settle(lua_State *L, bool has_run) {
  int written = take(L, WRITTEN), copied = take(L, COPIED), key = copied + 1;
  for (lua_pushnil(L); lua_next(L, has_run ? copied : written); lua_settop(L, key)) {
    if (has_run)
      buffer_remember(L, key);
    else
      put_back(L, key, key + 1);
  }
  lua_settop(L, written - 1);
}
