#include "bindings/core/opaque.h"

#include "host/client/buffer.h"

#include <string.h>

#define OPAQUE_CLASS "opaque argument"

typedef struct {
  Buffer *anchor; // or NULL. Using it brings back the memory that the bytes may point to
  size_t size;
  char bytes[];
} Opaque;

bool opaque_is(lua_State *L, int index) {
  return lua_type(L, index) == LUA_TUSERDATA && luaL_testudata(L, index, OPAQUE_CLASS);
}

bool opaque_store(lua_State *L, int index, const Type *type, char *to) {
  const Opaque *opaque = lua_touserdata(L, index);
  if (opaque->size != type->size)
    return fail(FAILURE_ERROR, "expected %s, of %zu bytes, got an opaque argument of %zu", type->name,
                type->size, opaque->size);
  if (opaque->anchor && !buffer_address(opaque->anchor, &(Address){0})) return false;
  memcpy(to, opaque->bytes, opaque->size);
  return true;
}

static const Opaque *self(lua_State *L) { return check_object(L, 1, OPAQUE_CLASS, NULL); }

static int method_bytes(lua_State *L) {
  check_surplus(L, 1, 0, "argument:bytes");
  lua_pushlstring(L, self(L)->bytes, self(L)->size);
  return 1;
}

static int method_length(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)self(L)->size);
  return 1;
}

static int method_tostring(lua_State *L) {
  lua_pushfstring(L, "%I opaque byte%s", (lua_Integer)self(L)->size, self(L)->size == 1 ? "" : "s");
  return 1;
}

// core.opaque(bytes, anchor)
static int core_opaque(lua_State *L) {
  size_t size;
  const char *bytes = luaL_checklstring(L, 1, &size);
  lua_settop(L, 2);
  Opaque *opaque = new_object(L, OPAQUE_CLASS, sizeof *opaque + size, 1);
  opaque->anchor = luaL_testudata(L, 2, BUFFER_CLASS);
  opaque->size = size;
  memcpy(opaque->bytes, bytes, size);
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, -2, 1);
  return 1;
}

void open_opaque(lua_State *L) {
  static const luaL_Reg metamethods[] = {
      {"__len", method_length}, {"__tostring", method_tostring}, {NULL, NULL}};
  define_class(L, OPAQUE_CLASS, metamethods, (luaL_Reg[]){{"bytes", method_bytes}, {NULL, NULL}});
  lua_pushcfunction(L, core_opaque);
  lua_setfield(L, -2, "opaque");
}
