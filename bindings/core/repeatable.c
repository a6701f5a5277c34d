#include "bindings/core/repeatable.h"

#include "bindings/core/allocator.h"
#include "bindings/core/bindings.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

// Strings hash alike in every run (see hash_seed.h). But objects are hashed by address, and push even strings
// about. So a table that has one for a key is walked in an order of its own: by type, and then by value or
// age.
typedef struct {
  int rank;
  bool is_float;
  uint64_t order;
  const char *text;
  lua_Integer found_at;
} Key;

static bool is_hashed_by_address(int type) { return type >= LUA_TTABLE; }

static bool has_key_hashed_by_address(lua_State *L, int table) {
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
    if (!is_hashed_by_address(lua_type(L, -2))) continue;
    lua_pop(L, 2);
    return true;
  }
  return false;
}

static Key key_on_top(lua_State *L, lua_Integer found_at) {
  Key key = {.rank = lua_type(L, -1), .found_at = found_at};
  if (lua_isinteger(L, -1)) {
    key.order = (uint64_t)lua_tointeger(L, -1) - 1; // a list comes first
  } else if (key.rank == LUA_TNUMBER) {
    key.is_float = true;
    memcpy(&key.order, &(lua_Number){lua_tonumber(L, -1)}, sizeof key.order);
  } else if (key.rank == LUA_TSTRING) {
    key.text = lua_tolstring(L, -1, &key.order);
  } else {
    key.order = is_hashed_by_address(key.rank) ? object_serial(L, -1) : (uint64_t)lua_toboolean(L, -1);
  }
  return key;
}

static int compare_keys(const void *left, const void *right) {
  const Key *a = left, *b = right;
  if (a->rank != b->rank) return a->rank - b->rank;
  if (a->is_float != b->is_float) return a->is_float - b->is_float;
  if (a->order != b->order) return a->order < b->order ? -1 : 1;
  return a->text ? memcmp(a->text, b->text, a->order) : 0;
}

// Its upvalues are the keys as they were found, the sorted Keys, and how many of those have been given.
static int next_in_order(lua_State *L) {
  const Key *keys = lua_touserdata(L, lua_upvalueindex(2));
  lua_Integer count = (lua_Integer)lua_rawlen(L, lua_upvalueindex(1));
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_Integer given = lua_isnoneornil(L, 2) ? 0 : lua_tointeger(L, lua_upvalueindex(3));
  for (; given < count; lua_pop(L, 2)) {
    lua_rawgeti(L, lua_upvalueindex(1), keys[given++].found_at);
    lua_pushvalue(L, -1);
    if (lua_rawget(L, 1) == LUA_TNIL) continue; // removed during the walk
    lua_pushinteger(L, given);
    lua_replace(L, lua_upvalueindex(3));
    return 2;
  }
  lua_pushnil(L);
  return 1;
}

static void push_ordered_walk(lua_State *L, int table) {
  lua_Integer count = 0;
  lua_newtable(L);
  int found = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
    lua_pushvalue(L, -2);
    lua_rawseti(L, found, ++count);
  }
  Key *keys = lua_newuserdatauv(L, count * sizeof *keys, 0);
  for (lua_Integer i = 1; i <= count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, found, i);
    keys[i - 1] = key_on_top(L, i);
  }
  qsort(keys, count, sizeof *keys, compare_keys);
  lua_pushinteger(L, 0);
  lua_pushcclosure(L, next_in_order, 3);
}

static lua_CFunction standard_pairs, standard_setlocale;

static int repeatable_pairs(lua_State *L) {
  if (!lua_istable(L, 1) || luaL_getmetafield(L, 1, "__pairs") != LUA_TNIL ||
      !has_key_hashed_by_address(L, 1))
    return standard_pairs(L);
  push_ordered_walk(L, 1);
  lua_pushvalue(L, 1);
  lua_pushnil(L);
  return 3;
}

// Lua and C write numbers with the locale's decimal mark, so that category stays "C". To ask for another for
// it alone gives nil, as for any request that cannot be honoured.
static int setlocale_but_for_numbers(lua_State *L) {
  bool is_for_numbers = strcmp(luaL_optstring(L, 2, "all"), "numeric") == 0;
  standard_setlocale(L);
  bool has_changed = strcmp(setlocale(LC_NUMERIC, NULL), "C") != 0;
  if (has_changed && !setlocale(LC_NUMERIC, "C"))
    raise_mistake(L, "cannot go back to the C locale for numbers");
  if (has_changed && is_for_numbers) lua_pushnil(L);
  return 1;
}

// In the table on top, which it pops.
static lua_CFunction replace(lua_State *L, const char *name, lua_CFunction replacement) {
  lua_getfield(L, -1, name);
  lua_CFunction standard = lua_tocfunction(L, -1);
  lua_pushcfunction(L, replacement);
  lua_setfield(L, -3, name);
  lua_pop(L, 2);
  return standard;
}

void make_repeatable(lua_State *L) {
  lua_pushglobaltable(L);
  standard_pairs = replace(L, "pairs", repeatable_pairs);
  lua_getglobal(L, "os");
  standard_setlocale = replace(L, "setlocale", setlocale_but_for_numbers);
}
