// Scopes: the buffers that a sweep's point or group makes, and putting a group's back for each point.
#include "bindings/buffer.h"
#include "bindings/pointees.h"

#define SCOPE_CLASS "scope"

// The user value of one that was saved has the roots of the older buffers as its keys. For a module's
// variable the value is what the script had written to it.
typedef struct {
  uint64_t mark, end; // of the allocations that were saved
  size_t saved_count;
  bool has_older;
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

// Replaces the list with a set of its roots, and of all that they point to.
static void find_roots(lua_State *L, int list) {
  lua_newtable(L);
  int roots = lua_gettop(L);
  for (lua_Integer next = 1; lua_rawgeti(L, list, next) != LUA_TNIL; next++, lua_settop(L, roots)) {
    if (!luaL_testudata(L, -1, BUFFER_CLASS)) continue;
    buffer_push_root(L, roots + 1);
    if (lua_rawget(L, roots) != LUA_TNIL) continue;
    buffer_push_root(L, roots + 1);
    lua_pushboolean(L, true);
    lua_rawset(L, roots);
    int pointees = pointees_push(L, roots + 1);
    for (lua_pushnil(L); pointees && lua_next(L, pointees);)
      lua_rawseti(L, list, (lua_Integer)lua_rawlen(L, list) + 1);
  }
  lua_settop(L, roots);
  lua_replace(L, list);
}

// scope:save(buffers) copies the scope's own, and the older ones that the list leads to.
static int method_save(lua_State *L) {
  Scope *scope = luaL_checkudata(L, 1, SCOPE_CLASS);
  size_t count = 0;
  luaL_checktype(L, 2, LUA_TTABLE);
  lua_settop(L, 2);
  lua_pushvalue(L, 2);
  find_roots(L, 3);
  Address *older = lua_newuserdatauv(L, lua_rawlen(L, 2) * sizeof *older, 0);
  lua_newtable(L);
  lua_gc(L, LUA_GCCOLLECT); // so that temporaries are neither copied nor missed later
  for (lua_pushnil(L); lua_next(L, 3); lua_pop(L, 1)) {
    Allocation *allocation = &((Buffer *)lua_touserdata(L, -2))->allocation;
    const Variable *variable = allocation->variable;
    if (allocation->serial >= scope->mark || !allocation_check(allocation)) continue;
    check(L, allocation_address(allocation, &older[count++]));
    lua_pushvalue(L, -2);
    lua_pushlstring(L, variable ? variable->written : NULL, variable ? variable_record_bytes(variable) : 0);
    lua_rawset(L, 5);
  }
  lua_setiuservalue(L, 1, 1);
  check(L, scope_save(scope->mark, older, count, &scope->snapshot, &scope->end));
  scope->generation = device_generation();
  scope->saved_count = scope_count(scope->mark, scope->end, true);
  scope->has_older = count > 0;
  return 0;
}

// scope:restore(only_if_older) returns false if a saved buffer is gone.
static int method_restore(lua_State *L) {
  const Scope *scope = luaL_checkudata(L, 1, SCOPE_CLASS);
  if (lua_toboolean(L, 2) && !scope->has_older) return 0;
  bool intact = scope->generation == device_generation() &&
                scope_count(scope->mark, scope->end, true) == scope->saved_count;
  lua_getiuservalue(L, 1, 1);
  for (lua_pushnil(L); scope->has_older && lua_next(L, -2); lua_pop(L, 1)) {
    const Allocation *allocation = &((Buffer *)lua_touserdata(L, -2))->allocation;
    intact = intact && allocation_check(allocation);
    if (allocation->variable) variable_recall(allocation->variable, lua_tostring(L, -1), lua_rawlen(L, -1));
  }
  if (intact)
    check(L,
          device_post_work(&(Subject){REQUEST(RESTORE, Subject), scope->snapshot}.head, (Origin){0}, NULL));
  lua_pushboolean(L, intact);
  return 1;
}

void open_scope(lua_State *L) {
  static const luaL_Reg methods[] = {{"save", method_save}, {"restore", method_restore}, {NULL, NULL}};
  define_class(L, SCOPE_CLASS, (luaL_Reg[]){{"__close", method_close}, {NULL, NULL}}, methods);
  lua_pushcfunction(L, core_scope);
  lua_setfield(L, -2, "scope");
}
