#include "bindings/core/buffer.h"

#include "bindings/core/buffer_shape.h"
#include "bindings/core/copies.h"
#include "bindings/core/long_strings.h"
#include "bindings/core/values.h"
#include "host/client/writes.h"

#include <string.h>

enum { LONGEST_TABLE = 1 << 28 };

static Buffer *self(lua_State *L) { return check_object(L, 1, BUFFER_CLASS, NULL); }

// Lists the buffers in a conversion's table of pointees, in memory that it pushes.
static Pointers list_pointers(lua_State *L, int pointees) {
  size_t count = 0;
  for (lua_pushnil(L); lua_next(L, pointees); lua_pop(L, 1)) count++;
  Pointer *list = lua_newuserdatauv(L, count * sizeof *list, 0), *next = list;
  for (lua_pushnil(L); lua_next(L, pointees); lua_pop(L, 1)) {
    buffer_enrol(L, -1);
    *next++ = (Pointer){lua_tointeger(L, -2), lua_touserdata(L, -1)};
  }
  return (Pointers){list, count};
}

// Converts one value, or a list of `count`, into memory that it pushes.
static Contents convert(lua_State *L, const Type *type, int value, size_t count, bool is_list) {
  size_t bytes = count * type->size;
  char *memory = memset(lua_newuserdatauv(L, bytes, 0), 0, bytes);
  Conversion conversion = {.memory = memory};
  if (type->has_pointers) {
    lua_newtable(L);
    conversion.pointees = lua_gettop(L);
  }
  bool ok = is_list ? values_store(L, value, type, count, memory, &conversion)
                    : value_store(L, value, type, memory, &conversion);
  if (!ok)
    raise_error(L, failure()->kind, "%s%s: %s", is_list ? "element " : "the value", conversion.path,
                failure()->message);
  return (Contents){memory, bytes,
                    conversion.pointees ? list_pointers(L, conversion.pointees) : (Pointers){0}};
}

static void write_element(lua_State *L, Buffer *buffer, size_t position, int value) {
  check(L, buffer_write(buffer, position * buffer->type->size, convert(L, buffer->type, value, 1, false)));
}

size_t check_element_count(lua_State *L, int data, const Type *type) {
  if (lua_type(L, data) == LUA_TSTRING) {
    if (lua_rawlen(L, data) % type->size)
      raise_mistake(L, "%llu bytes are not a whole number of %s, which takes %zu", lua_rawlen(L, data),
                    type->name, type->size);
    return lua_rawlen(L, data) / type->size;
  }
  if (!lua_istable(L, data)) raise_expected(L, data, "the data", "a list of elements or a string of bytes");
  // An index 0, or one past a hole, would otherwise be dropped silently. A hole alone fails as a nil element.
  size_t count = lua_rawlen(L, data), keys = 0;
  for (lua_pushnil(L); lua_next(L, data); lua_pop(L, 1)) keys++;
  if (keys == count) return count;
  for (lua_pushnil(L); lua_next(L, data); lua_pop(L, 1))
    if (!lua_isinteger(L, -2) || (size_t)lua_tointeger(L, -2) - 1 >= count)
      raise_mistake(
          L, "the data must be a list of elements, from index 1 and without holes, but it has the key %s",
          luaL_tolstring(L, -2, NULL));
  return count;
}

void write_data(lua_State *L, Buffer *buffer, int data, size_t count) {
  if (count > buffer->count)
    raise_mistake(L, "the data has %zu elements, and the buffer only %zu", count, buffer->count);
  Contents contents = lua_istable(L, data)
                          ? convert(L, buffer->type, data, count, true)
                          : (Contents){.data = lua_tostring(L, data), .bytes = lua_rawlen(L, data)};
  check(L, buffer_write(buffer, 0, contents));
}

static Conversion fetch(lua_State *L, Buffer *buffer, size_t first, size_t count) {
  size_t size = buffer->type->size;
  char *memory = lua_newuserdatauv(L, count * size, 0);
  check(L, buffer_read(buffer, first * size, count * size, memory));
  return (Conversion){.memory = memory, .root = buffer->root, .offset = buffer->offset + first * size};
}

static size_t check_position(lua_State *L, const Buffer *buffer) {
  int is_whole;
  lua_Integer position = lua_tointegerx(L, 2, &is_whole);
  if (is_whole && position >= 1 && (size_t)position <= buffer->count) return position - 1;
  raise_mistake(L, "index %s is outside the buffer: Lua's indices start at 1, and the last is %zu%s",
                luaL_tolstring(L, 2, NULL), buffer->count,
                (size_t)position == buffer->count + 1 ? " (to loop over a buffer, use ipairs(b:read()))"
                                                      : "");
}

static int method_index(lua_State *L) {
  Buffer *buffer = lua_touserdata(L, 1);
  if (lua_type(L, 2) == LUA_TNUMBER) {
    Conversion fetched = fetch(L, buffer, check_position(L, buffer), 1);
    value_push(L, buffer->type, fetched.memory, &fetched);
    copies_guard(L);
    return 1;
  }
  lua_getfield(L, LUA_REGISTRYINDEX, BUFFER_METHODS);
  lua_pushvalue(L, 2);
  if (lua_rawget(L, -2) != LUA_TNIL) return 1;
  const char *key = luaL_tolstring(L, 2, NULL);
  static const char *const names[] = {"read",  "bytes",   "write", "fill", "copy", "slice", "view",
                                      "sum",   "min",     "max",   "save", "free", "type",  "pinned",
                                      "shape", "reshape", "to",    "mean", "show", NULL};
  if (strcmp(key, "type") == 0)
    push_type(L, buffer->type);
  else if (strcmp(key, "shape") == 0)
    shape_push(L, buffer);
  else if (strcmp(key, "pinned") == 0)
    lua_pushboolean(L, buffer->root->allocation.is_pinned);
  else
    raise_mistake(L, "a buffer has no '%s'%s", key, suggest(L, key, names));
  return 1;
}

static int method_newindex(lua_State *L) {
  if (lua_type(L, 2) != LUA_TNUMBER) raise_expected(L, 2, "a buffer's index", "a number");
  Buffer *buffer = lua_touserdata(L, 1);
  write_element(L, buffer, check_position(L, buffer), 3);
  return 0;
}

static int method_length(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)self(L)->count);
  return 1;
}

static int method_read(lua_State *L) {
  Buffer *buffer = self(L);
  if (lua_gettop(L) > 1)
    raise_mistake(L, "b:read takes no arguments; for a part, use b:slice(first, count):read()");
  if (buffer->count > LONGEST_TABLE)
    raise_mistake(L, "%zu elements are too many for a table (at most %d); use b:slice, b:bytes or b:save",
                  buffer->count, LONGEST_TABLE);
  Conversion fetched = fetch(L, buffer, 0, buffer->count);
  values_push(L, buffer->type, buffer->count, fetched.memory, &fetched);
  return 1;
}

static bool read_all_of(void *buffer, char *to) { return buffer_read(buffer, 0, buffer_bytes(buffer), to); }

static int method_read_bytes(lua_State *L) {
  Buffer *buffer = self(L);
  push_filled_string(L, buffer_bytes(buffer), read_all_of, buffer);
  return 1;
}

static int method_write_data(lua_State *L) {
  Buffer *buffer = self(L);
  lua_settop(L, 2);
  bool is_one_struct = buffer->count == 1 && buffer->type->fields && lua_istable(L, 2) && !lua_rawlen(L, 2);
  if (is_one_struct)
    write_element(L, buffer, 0, 2);
  else
    write_data(L, buffer, 2, check_element_count(L, 2, buffer->type));
  lua_settop(L, 1);
  return 1;
}

// Of the method's options, which are its second argument.
static Origin read_origin(lua_State *L, const char *method) {
  static const char *const keys[] = {"stream", NULL};
  lua_settop(L, 3);
  check_options(L, 3, method, keys);
  push_option(L, 3, "stream");
  return origin_on_stream(L, 4);
}

static int method_fill(lua_State *L) {
  Buffer *buffer = self(L);
  Origin origin = read_origin(L, "b:fill");
  check(L, buffer_fill(buffer, convert(L, buffer->type, 2, 1, false), origin));
  lua_settop(L, 1);
  return 1;
}

static int method_copy(lua_State *L) {
  Buffer *to = self(L), *from = check_object(L, 2, BUFFER_CLASS, "what b:copy copies from");
  check(L, buffer_copy(to, from, read_origin(L, "b:copy")));
  lua_settop(L, 1);
  return 1;
}

static int push_part(lua_State *L, const Type *type, size_t offset, size_t count) {
  check(L, allocation_check(&self(L)->root->allocation));
  buffer_push_part(L, 1, type, offset, count);
  return 1;
}

static int method_slice(lua_State *L) {
  const Buffer *buffer = self(L);
  lua_Integer length = (lua_Integer)buffer->count,
              skipped = check_whole(L, 2, "a slice's first index", 1, length + 1) - 1;
  lua_Integer count =
      lua_isnoneornil(L, 3) ? length - skipped : check_whole(L, 3, "a slice's count", 0, length - skipped);
  return push_part(L, buffer->type, buffer->offset + skipped * buffer->type->size, count);
}

static int method_view(lua_State *L) {
  const Buffer *buffer = self(L);
  const Type *type = check_element_type(L, 2, "a view's type");
  if (buffer_bytes(buffer) % type->size)
    raise_mistake(L, "the buffer's %zu bytes are not a whole number of %s, which takes %zu",
                  buffer_bytes(buffer), type->name, type->size);
  if (buffer->offset % type_alignment(type))
    raise_mistake(L, "the slice starts at byte %zu, and %s must be aligned to %zu", buffer->offset,
                  type->name, type_alignment(type));
  push_part(L, type, buffer->offset, buffer_bytes(buffer) / type->size);
  shape_inherit(L, buffer);
  return 1;
}

static int method_reshape(lua_State *L) {
  const Buffer *buffer = self(L);
  size_t count = check_count_or_shape(L, 2);
  if (count != buffer->count)
    raise_mistake(L, "the shape has %zu elements, and the buffer %zu", count, buffer->count);
  push_part(L, buffer->type, buffer->offset, count);
  shape_assign(L, 2);
  return 1;
}

static int method_collect(lua_State *L) {
  Buffer *buffer = lua_touserdata(L, 1);
  allocation_release(&buffer->allocation, ALLOCATION_FREED);
  pointees_discard(buffer);
  return 0;
}

static int method_close(lua_State *L) {
  allocation_release(&self(L)->allocation, ALLOCATION_FREED);
  check(L, device_clean_up(device_of(L)));
  return 0;
}

static int method_free(lua_State *L) {
  check(L, buffer_free(self(L)));
  return 0;
}

static int method_tostring(lua_State *L) {
  const Buffer *buffer = self(L);
  const Allocation *allocation = &buffer->root->allocation;
  const char *state = allocation_check(allocation)      ? ""
                      : failure()->kind == FAILURE_LOST ? " (lost)"
                                                        : " (freed)";
  lua_pushfstring(L, "%s%s%s%s", allocation->is_pinned ? "pinned " : "", buffer->type->name,
                  shape_describe(L, buffer), state);
  return 1;
}

void open_buffer(lua_State *L) {
  static const luaL_Reg metamethods[] = {{"__index", method_index},
                                         {"__newindex", method_newindex},
                                         {"__len", method_length},
                                         {"__gc", method_collect},
                                         {"__close", method_close},
                                         {"__tostring", method_tostring},
                                         {NULL, NULL}};
  static const luaL_Reg methods[] = {{"read", method_read},        {"bytes", method_read_bytes},
                                     {"write", method_write_data}, {"fill", method_fill},
                                     {"copy", method_copy},        {"slice", method_slice},
                                     {"view", method_view},        {"reshape", method_reshape},
                                     {"free", method_free},        {NULL, NULL}};
  define_class(L, BUFFER_CLASS, metamethods, NULL);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, BUFFER_METHODS);
  luaL_setfuncs(L, methods, 0);
  lua_setfield(L, -2, "buffer_methods");
}
