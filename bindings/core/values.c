#include "bindings/core/values.h"

#include "bindings/core/opaque.h"
#include "host/client/pointees.h"
#include "host/types/number.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const lane_names[] = {"x", "y", "z", "w"};

static bool refuse(lua_State *L, int index, const Type *type, const char *advice) {
  return fail(FAILURE_ERROR, "expected %s, got %s%s", type->name, describe_value(L, index), advice);
}

static bool within(Conversion *conversion, const char *field, size_t position) {
  char path[2 * sizeof conversion->path];
  if (field)
    snprintf(path, sizeof path, ".%s%s", field, conversion->path);
  else
    snprintf(path, sizeof path, "[%zu]%s", position + 1, conversion->path);
  *(char *)mempcpy(conversion->path, path, strnlen(path, sizeof conversion->path - 1)) = '\0';
  return false;
}

static const char *const *field_names(lua_State *L, const Type *type) {
  const char **names = lua_newuserdatauv(L, (type->count + 1) * sizeof *names, 0);
  for (size_t i = 0; i < type->count; i++) names[i] = type->fields ? type->fields[i].name : lane_names[i];
  names[type->count] = NULL;
  return names;
}

static bool store_integer_string(lua_State *L, int index, const Type *type, char *to) {
  const char *text = lua_tostring(L, index);
  for (size_t i = 0; i < type->count; i++)
    if (strcmp(type->fields[i].name, text) == 0) return memcpy(to, &type->fields[i].offset, type->size);
  if (type->count)
    return fail(FAILURE_ERROR, "%s has no value '%s'%s", type->name, text,
                suggest(L, text, field_names(L, type)));
  // Lua has no way to write the top of this type's range.
  char *end;
  errno = 0;
  uint64_t value = strtoull(text, &end, 16);
  bool is_hex = type->kind == TYPE_UNSIGNED && type->size == 8 && starts_with(text, "0x") && !*end && !errno;
  return is_hex ? memcpy(to, &value, sizeof value) != NULL : refuse(L, index, type, "");
}

static bool store_integer(lua_State *L, int index, const Type *type, char *to, const Conversion *conversion) {
  // What reading a buffer gives can be written back.
  if (conversion->memory && type->size == 8 && lua_isinteger(L, index))
    return memcpy(to, &(lua_Integer){lua_tointeger(L, index)}, type->size);
  if (type->kind == TYPE_BOOL && lua_isboolean(L, index))
    return number_store_integer(type, lua_toboolean(L, index), to);
  if (lua_type(L, index) == LUA_TSTRING) return store_integer_string(L, index, type, to);
  if (lua_type(L, index) != LUA_TNUMBER) return refuse(L, index, type, "");
  int is_whole;
  lua_Integer value = lua_tointegerx(L, index, &is_whole);
  bool is_negative_float = value < 0 && !lua_isinteger(L, index) && type->kind != TYPE_SIGNED;
  if (is_whole && !is_negative_float && number_store_integer(type, value, to)) return true;
  double real = lua_tonumber(L, index);
  if (real != floor(real)) return refuse(L, index, type, ", which is not whole");
  if (number_greatest(type) == UINT64_MAX && real >= 0x1p63 && real < 0x1p64)
    return memcpy(to, &(uint64_t){(uint64_t)real}, 8);
  char advice[160];
  bool may_be_pattern = number_greatest(type) == UINT64_MAX && real < 0;
  snprintf(advice, sizeof advice, ", which is out of its range (%" PRId64 " to %" PRIu64 ")%s",
           number_least(type), number_greatest(type),
           may_be_pattern ? "; write the top of it as a string, such as \"0xFFFFFFFFFFFFFFFF\"" : "");
  return refuse(L, index, type, advice);
}

static bool store_real(lua_State *L, int index, const Type *type, char *to) {
  if (lua_type(L, index) != LUA_TNUMBER) return refuse(L, index, type, "");
  return number_store_real(type, lua_tonumber(L, index), to) ||
         refuse(L, index, type, ", which is out of its range");
}

static bool store_pointer(lua_State *L, int index, const Type *type, char *to, Conversion *conversion) {
  Address address = 0;
  Buffer *buffer = luaL_testudata(L, index, BUFFER_CLASS);
  if (!buffer && opaque_is(L, index)) return opaque_store(L, index, type, to);
  if (!buffer && !(lua_islightuserdata(L, index) && !lua_touserdata(L, index)))
    return refuse(L, index, type,
                  lua_isnil(L, index) ? "; a null pointer is gpu.null" : "; a pointer takes a buffer");
  if (buffer && !type_points_at(type, buffer->type))
    return refuse(L, index, type,
                  strcmp(type->element->name, buffer->type->name) == 0
                      ? ", from a module that lays it out differently"
                      : lua_pushfstring(L, "; %s", type_remedy(buffer->type, type->element)));
  if (buffer && !buffer_address(buffer, &address)) return false;
  if (buffer && buffer->root->holds_pointers && !conversion->pointees && !pointees_check(buffer->root))
    return false;
  if (conversion->pointees) {
    if (buffer)
      lua_pushvalue(L, index);
    else
      lua_pushnil(L);
    lua_rawseti(L, conversion->pointees, to - conversion->memory);
  }
  return memcpy(to, &address, sizeof address);
}

bool values_store(lua_State *L, int list, const Type *type, size_t count, char *to, Conversion *conversion) {
  bool is_real = type_is_number(type) && !type_is_integer(type);
  for (size_t i = 0, item = lua_gettop(L) + 1; i < count; i++, to += type->size) {
    bool is_number = lua_rawgeti(L, list, (lua_Integer)i + 1) == LUA_TNUMBER;
    bool is_stored =
        is_real && is_number && number_store_real(type, lua_tonumber(L, -1), to); // the usual case
    if (!is_stored && !value_store(L, (int)item, type, to, conversion)) return within(conversion, NULL, i);
    lua_pop(L, 1);
  }
  return true;
}

static bool store_list(lua_State *L, int index, const Type *type, char *to, Conversion *conversion) {
  size_t given = lua_rawlen(L, index);
  if (given != type->count) return fail(FAILURE_ERROR, "expected %s, got a list of %zu", type->name, given);
  return values_store(L, index, type->element, given, to, conversion);
}

static Field field_at(const Type *type, size_t i) {
  return type->fields ? type->fields[i]
                      : (Field){lane_names[i], type->element, (int64_t)(i * type->element->size)};
}

// The members of an unnamed union overlap, and one of them is enough.
static bool is_covered(lua_State *L, int index, const Type *type, Field missing) {
  for (size_t i = 0; i < type->count; i++) {
    Field field = field_at(type, i);
    if (field.offset >= missing.offset + (int64_t)missing.type->size ||
        missing.offset >= field.offset + (int64_t)field.type->size)
      continue;
    lua_pushstring(L, field.name);
    bool given = lua_rawget(L, index) != LUA_TNIL;
    lua_pop(L, 1);
    if (given) return true;
  }
  return false;
}

static bool check_field_names(lua_State *L, int index, const Type *type) {
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (lua_type(L, -2) != LUA_TSTRING)
      return fail(FAILURE_ERROR, "%s takes its fields by name%s", type->name,
                  suggest(L, "", field_names(L, type)));
    const char *key = lua_tostring(L, -2);
    size_t i = 0;
    while (i < type->count && strcmp(field_at(type, i).name, key) != 0) i++;
    if (i == type->count)
      return fail(FAILURE_ERROR, "%s has no field '%s'%s", type->name, key,
                  suggest(L, key, field_names(L, type)));
  }
  return true;
}

// Writes the value on top over a copy of the memory, which it pushes. NULL on failure.
static const char *store_over_copy(lua_State *L, const Type *type, const char *memory) {
  int value = lua_gettop(L);
  lua_newtable(L);
  char *copy = memcpy(lua_newuserdatauv(L, type->size, 0), memory, type->size);
  return value_store(L, value, type, copy, &(Conversion){.memory = copy, .pointees = value + 1}) ? copy
                                                                                                 : NULL;
}

// Whether reading the memory would give the value on top, which is known to be one of the type.
static bool reads_as(lua_State *L, const Type *type, const char *memory) {
  int top = lua_gettop(L);
  luaL_checkstack(L, 8, NULL);
  const char *given = store_over_copy(L, type, memory), *read = memory;
  if (given && memcmp(given, memory, type->size) != 0) {
    value_push(L, type, memory, &(Conversion){0});
    read = store_over_copy(L, type, memory);
  }
  bool same = given && read && memcmp(given, read, type->size) == 0;
  lua_settop(L, top);
  return same;
}

// Reading a union gives all its members, and one such as a bool does not tell all its bits. So those that
// another has spoiled are written again, and then all must agree.
static bool reconcile_fields(lua_State *L, int index, const Type *type, char *to, Conversion *conversion) {
  for (size_t i = 0; i < 2 * type->count; i++, lua_pop(L, 1)) {
    Field field = type->fields[i % type->count];
    lua_pushstring(L, field.name);
    if (lua_rawget(L, index) == LUA_TNIL || reads_as(L, field.type, to + field.offset)) continue;
    if (i >= type->count)
      return fail(FAILURE_ERROR,
                  "the field '%s' of %s disagrees with another in the same union; give only one", field.name,
                  type->name);
    if (!value_store(L, lua_gettop(L), field.type, to + field.offset, conversion)) return false;
  }
  return true;
}

static bool store_fields(lua_State *L, int index, const Type *type, char *to, Conversion *conversion) {
  if (!check_field_names(L, index, type)) return false;
  for (size_t i = 0; i < type->count; i++) {
    Field field = field_at(type, i);
    lua_pushstring(L, field.name);
    if (lua_rawget(L, index) != LUA_TNIL) {
      if (!value_store(L, lua_gettop(L), field.type, to + field.offset, conversion))
        return within(conversion, field.name, 0);
    } else if (!is_covered(L, index, type, field)) {
      return fail(FAILURE_ERROR, "the field '%s' (%s) of %s is missing", field.name, field.type->name,
                  type->name);
    }
    lua_pop(L, 1);
  }
  return !type->has_overlap || reconcile_fields(L, index, type, to, conversion);
}

// A kernel's symbol spells a texture or surface as the integer that it is.
static bool takes_descriptor(const Type *type, DescriptorKind kind) {
  return type->descriptor == kind ||
         (kind != DESCRIPTOR_TENSOR_MAP && type == type_named("unsigned long long"));
}

static bool store_descriptor(lua_State *L, int index, const Type *type, const Descriptor *descriptor,
                             char *to, const Conversion *conversion) {
  bool is_map_by_pointer = type->kind == TYPE_POINTER && type->element->descriptor == DESCRIPTOR_TENSOR_MAP;
  if (is_map_by_pointer)
    return refuse(L, index, type, "; declare the parameter `const __grid_constant__ CUtensorMap`");
  if (!takes_descriptor(type, descriptor->spec.kind)) return refuse(L, index, type, "");
  if (!conversion->uses)
    return fail(FAILURE_ERROR,
                "%s cannot be written to memory; pass it as a kernel's argument, or in a struct that is one",
                describe_value(L, index));
  return descriptor_use(descriptor, conversion->uses, to);
}

// Of an argument that is no descriptor, and should be.
static bool store_no_descriptor(lua_State *L, int index, const Type *type, char *to) {
  if (lua_islightuserdata(L, index) && !lua_touserdata(L, index)) return memset(to, 0, type->size);
  char advice[80];
  snprintf(advice, sizeof advice, "; make one with %s, or pass gpu.null for none",
           descriptor_maker(type->descriptor));
  return refuse(L, index, type, advice);
}

bool value_store(lua_State *L, int index, const Type *type, char *to, Conversion *conversion) {
  bool is_buffer_likely = type->kind == TYPE_POINTER && !type->element->descriptor;
  const Descriptor *descriptor =
      !is_buffer_likely && lua_type(L, index) == LUA_TUSERDATA ? test_descriptor(L, index) : NULL;
  if (descriptor) return store_descriptor(L, index, type, descriptor, to, conversion);
  if (!is_buffer_likely && opaque_is(L, index)) return opaque_store(L, index, type, to);
  if (type->descriptor && conversion->uses) return store_no_descriptor(L, index, type, to);
  if (type_is_integer(type)) return store_integer(L, index, type, to, conversion);
  if (type_is_number(type)) return store_real(L, index, type, to);
  luaL_checkstack(L, 8, NULL);
  if (type->kind == TYPE_POINTER) return store_pointer(L, index, type, to, conversion);
  if (type->kind == TYPE_OPAQUE) return fail(FAILURE_ERROR, "culua cannot write a %s", type->name);
  if (!type_check_nesting(type)) return false;
  if (!lua_istable(L, index)) return refuse(L, index, type, "; give it as a table");
  bool is_list = type->kind == TYPE_ARRAY || (type->kind == TYPE_VECTOR && lua_rawlen(L, index));
  return is_list ? store_list(L, index, type, to, conversion) : store_fields(L, index, type, to, conversion);
}

// The buffer that was written there, if the pointer still is that one; or else the bare address.
static void push_pointer(lua_State *L, const char *from, const Conversion *conversion) {
  Address address;
  memcpy(&address, from, sizeof address);
  if (!address) {
    lua_pushlightuserdata(L, NULL);
    return;
  }
  const Buffer *buffer = conversion->root
                             ? pointee_at(conversion->root, conversion->offset + (from - conversion->memory))
                             : NULL;
  if (buffer && buffer->root->allocation.address.handle + buffer->offset == address) {
    if (buffer_push_object(L, buffer)) return;
    lua_pop(L, 1);
  }
  lua_pushinteger(L, (lua_Integer)address);
}

void values_push(lua_State *L, const Type *type, size_t count, const char *from,
                 const Conversion *conversion) {
  lua_createtable(L, (int)count, 0);
  for (size_t i = 0; i < count; i++) {
    value_push(L, type, from + i * type->size, conversion);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
}

static void push_aggregate(lua_State *L, const Type *type, const char *from, const Conversion *conversion) {
  luaL_checkstack(L, 8, NULL);
  check(L, type_check_nesting(type));
  if (type->kind == TYPE_ARRAY) {
    values_push(L, type->element, type->count, from, conversion);
    return;
  }
  if (type->kind == TYPE_OPAQUE)
    raise_mistake(L, "culua cannot read a %s; use b:bytes() or b:view(type)", type->name);
  lua_createtable(L, 0, (int)type->count);
  for (size_t i = 0; i < type->count; i++) {
    Field field = field_at(type, i);
    value_push(L, field.type, from + field.offset, conversion);
    lua_setfield(L, -2, field.name);
  }
}

void value_push(lua_State *L, const Type *type, const char *from, const Conversion *conversion) {
  if (type->kind == TYPE_BOOL)
    lua_pushboolean(L, *from != 0);
  else if (type_is_integer(type))
    lua_pushinteger(L, number_load_integer(type, from));
  else if (type_is_number(type))
    lua_pushnumber(L, number_load_real(type, from));
  else if (type->kind == TYPE_POINTER)
    push_pointer(L, from, conversion);
  else
    push_aggregate(L, type, from, conversion);
}
