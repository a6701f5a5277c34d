#include "bindings/core/types.h"

#include <string.h>

#define TYPE_CLASS "type"

const Type *check_element_type(lua_State *L, int index, const char *what) {
  const Type **object = luaL_testudata(L, index, TYPE_CLASS), *type = object ? *object : NULL;
  if (!object && lua_type(L, index) != LUA_TSTRING)
    raise_expected(L, index, what, "a type such as \"float\"");
  const char *name = lua_tostring(L, index);
  if (!object && !(type = type_named(name))) {
    const char *known[32] = {0};
    for (size_t i = 0; type_spelling(i + 1); i++) known[i] = type_spelling(i); // void is the last
    raise_mistake(L, "there is no type '%s'%s (a struct comes from module:type)", name,
                  suggest(L, name, known));
  }
  if (!type->size) raise_mistake(L, "%s has no size, so a buffer cannot hold it", type->name);
  return type;
}

void push_type(lua_State *L, const Type *type) {
  if (type_named(type->name) == type)
    lua_pushstring(L, type->name);
  else
    *(const Type **)new_object(L, TYPE_CLASS, sizeof(const Type *), 0) = type;
}

static int type_index(lua_State *L) {
  const Type *type = *(const Type **)lua_touserdata(L, 1);
  const char *key = luaL_tolstring(L, 2, NULL);
  if (strcmp(key, "name") == 0) return lua_pushstring(L, type->name) != NULL;
  if (strcmp(key, "size") != 0) return 0;
  lua_pushinteger(L, (lua_Integer)type->size);
  return 1;
}

static int type_tostring(lua_State *L) {
  return lua_pushstring(L, (*(const Type **)lua_touserdata(L, 1))->name) != NULL;
}

static int type_equals(lua_State *L) {
  const Type **a = luaL_testudata(L, 1, TYPE_CLASS), **b = luaL_testudata(L, 2, TYPE_CLASS);
  lua_pushboolean(L, a && b && *a == *b);
  return 1;
}

// core.type(description)
static int core_type(lua_State *L) {
  json_t *description = json_from_lua(L, 1);
  const Type *type = type_described(description);
  json_decref(description);
  push_type(L, type);
  return 1;
}

// core.layout(type) returns its size and, if it is made of numbers, their type's name and size.
static int core_layout(lua_State *L) {
  const Type *type = check_element_type(L, 1, "the type"), *scalar = type_scalar(type);
  lua_pushinteger(L, (lua_Integer)type->size);
  if (!scalar) return 1;
  lua_pushstring(L, scalar->name);
  lua_pushinteger(L, (lua_Integer)scalar->size);
  return 3;
}

void open_types(lua_State *L) {
  static const luaL_Reg metamethods[] = {
      {"__index", type_index}, {"__tostring", type_tostring}, {"__eq", type_equals}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"type", core_type}, {"layout", core_layout}, {NULL, NULL}};
  define_class(L, TYPE_CLASS, metamethods, NULL);
  luaL_setfuncs(L, functions, 0);
  lua_pushlightuserdata(L, NULL);
  lua_setfield(L, -2, "null");
  lua_pushstring(L, TYPE_OF_CHAR == TYPE_SIGNED ? "signed char" : "unsigned char");
  lua_setfield(L, -2, "plain_char");
}
