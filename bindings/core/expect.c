// gpu.expect.
#include "bindings/core/buffer_makers.h"
#include "bindings/core/buffer_math.h"
#include "bindings/core/values.h"

#include "host/client/operations.h"
#include "host/client/transfer.h"
#include "host/types/number.h"

#include <inttypes.h>
#include <math.h>

#define TOLERATED "culua.tolerated"

typedef struct {
  const Buffer *layout; // by whose shape and lanes places are named
  const Type *scalar;
  Address got;
  size_t count; // of numbers
  Wanted wanted;
} Comparison;

static void check_count(lua_State *L, const Buffer *got, const Type *type, size_t count) {
  size_t got_numbers = got->count * type_lanes(got->type), numbers = count * type_lanes(type);
  if (got_numbers == numbers) return;
  if (type_lanes(got->type) == type_lanes(type))
    raise_error(L, FAILURE_MISMATCH, "got %zu elements, wanted %zu", got->count, count);
  raise_error(L, FAILURE_MISMATCH, "got %zu numbers, wanted %zu", got_numbers, numbers);
}

static Buffer *push_table_as_buffer(lua_State *L, const Buffer *got) {
  if (!lua_istable(L, 2))
    raise_expected(L, 2, "what gpu.expect compares with", "a buffer, a table or a number");
  check_count(L, got, got->type, check_element_count(L, 2, got->type));
  Buffer *want = buffer_push_allocated(L, got->type, got->count, false);
  write_data(L, want, 2, got->count);
  return want;
}

static void check_wanted(lua_State *L, const Buffer *got, Comparison *comparison) {
  static const char *const keys[] = {"rtol", "atol", NULL};
  Wanted *wanted = &comparison->wanted;
  check_options(L, 3, "gpu.expect", keys);
  if (push_option(L, 3, "rtol")) wanted->rtol = check_real(L, -1, "rtol", 0);
  if (push_option(L, 3, "atol")) wanted->atol = check_real(L, -1, "atol", 0);
  if (lua_type(L, 2) == LUA_TNUMBER || lua_isboolean(L, 2)) {
    char *constant = (char *)&wanted->constant;
    wanted->scalar = comparison->scalar;
    if (!value_store(L, 2, wanted->scalar, constant, &(Conversion){.memory = constant}))
      raise_mistake(L, "gpu.expect's wanted value: %s", failure()->message);
    return;
  }
  Buffer *want = luaL_testudata(L, 2, BUFFER_CLASS);
  if (!want) want = push_table_as_buffer(L, got);
  wanted->scalar = check_numbers(L, want, "gpu.expect");
  check_count(L, got, want->type, want->count);
  check(L, buffer_address(want, &wanted->buffer));
  if (buffer_rank(got) == 1 && buffer_rank(want) > 1 && want->count == got->count) comparison->layout = want;
}

static const char *push_number(lua_State *L, const Type *scalar, uint64_t bits) {
  char text[32];
  int digits = scalar->size == 8 ? 17 : scalar->size == 4 ? 9 : 5;
  if (type_is_integer(scalar))
    snprintf(text, sizeof text, scalar->kind == TYPE_SIGNED ? "%" PRId64 : "%" PRIu64,
             number_load_integer(scalar, &bits));
  else if (isnan(number_load_real(scalar, &bits)))
    snprintf(text, sizeof text, "NaN");
  else
    snprintf(text, sizeof text, "%.*g", digits, number_load_real(scalar, &bits));
  return lua_pushstring(L, text);
}

// From 1, along one dimension.
static lua_Integer coordinate(const Buffer *buffer, size_t element, size_t dimension) {
  const size_t *sizes = buffer_sizes(buffer);
  for (size_t i = dimension + 1; i < buffer_rank(buffer); i++) element /= sizes[i];
  return (lua_Integer)(element % sizes[dimension]) + 1;
}

static const char *push_place(lua_State *L, const Buffer *buffer, size_t number) {
  size_t lanes = type_lanes(buffer->type), element = number / lanes, rank = buffer_rank(buffer);
  lua_pushfstring(L, "index %I", (lua_Integer)element + 1);
  for (size_t i = 0; rank > 1 && i < rank; i++) {
    const char *label = rank > 2 ? "" : i ? "column " : "row ";
    lua_pushfstring(L, "%s%s%I%s", i ? ", " : " (", label, coordinate(buffer, element, i),
                    i + 1 < rank ? "" : ")");
    lua_concat(L, 2);
  }
  if (lanes == 1) return lua_tostring(L, -1);
  return lua_pushfstring(L, "%s, component %d", lua_tostring(L, -1), (int)(number % lanes) + 1);
}

static const char *push_mismatch(lua_State *L, const Comparison *comparison, size_t number) {
  const Wanted *wanted = &comparison->wanted;
  size_t size = comparison->scalar->size, wanted_size = wanted->scalar->size;
  uint64_t got_bits = 0, wanted_bits = wanted->constant;
  luaL_checkstack(L, 8, NULL);
  check(L, transfer_down(device_of(L), &got_bits, comparison->got + number * size, size));
  if (wanted->buffer)
    check(L, transfer_down(device_of(L), &wanted_bits, wanted->buffer + number * wanted_size, wanted_size));
  bool is_poison = got_bits == UINT64_MAX >> (64 - 8 * size);
  return lua_pushfstring(L, "%s: got %s, wanted %s%s", push_place(L, comparison->layout, number),
                         push_number(L, comparison->scalar, got_bits),
                         push_number(L, wanted->scalar, wanted_bits),
                         is_poison ? " (those are gpu.alloc's 0xFF bytes: was it ever written?)" : "");
}

_Noreturn static void raise_mismatch(lua_State *L, const Comparison *comparison, Differences found) {
  char error[40] = "";
  if (isfinite(found.max_abs)) snprintf(error, sizeof error, ", off by %.3g", found.max_abs);
  const char *first = push_mismatch(L, comparison, found.first);
  const char *worst = found.count > 1 ? "; none is worse" : "";
  if (found.worst != found.first)
    worst = lua_pushfstring(L, "; the worst is at %s%s", push_mismatch(L, comparison, found.worst), error);
  raise_error(L, FAILURE_MISMATCH, "%" PRIu64 " of %zu values differ; the first is at %s%s%s", found.count,
              comparison->count, first, found.worst == found.first ? error : "", worst);
}

// Keeps the greatest error that a tolerance has let pass. Beside an atol, relative errors may be of any size.
static void note_tolerated(lua_State *L, Wanted wanted, Differences found) {
  if (!wanted.atol && !wanted.rtol) return;
  const char *name = wanted.atol ? "max_abs" : "max_rel";
  luaL_getsubtable(L, LUA_REGISTRYINDEX, TOLERATED);
  lua_getfield(L, -1, name);
  lua_pushnumber(L, fmax(lua_tonumber(L, -1), wanted.atol ? found.max_abs : found.max_rel));
  lua_setfield(L, -3, name);
  lua_pop(L, 2);
}

static void push_errors(lua_State *L, const Buffer *layout, Differences found) {
  size_t element = found.worst / type_lanes(layout->type);
  lua_createtable(L, 0, 5);
  lua_pushnumber(L, found.max_abs);
  lua_setfield(L, -2, "max_abs");
  lua_pushnumber(L, found.max_rel);
  lua_setfield(L, -2, "max_rel");
  if (!layout->count) return;
  lua_pushinteger(L, (lua_Integer)element + 1);
  lua_setfield(L, -2, "at");
  for (size_t i = 0; buffer_rank(layout) == 2 && i < 2; i++) {
    lua_pushinteger(L, coordinate(layout, element, i));
    lua_setfield(L, -2, i ? "column" : "row");
  }
}

static Differences compare(lua_State *L, Comparison *comparison) {
  Buffer *got = check_object(L, 1, BUFFER_CLASS, "gpu.expect's first argument");
  comparison->layout = got;
  comparison->scalar = check_numbers(L, got, "gpu.expect");
  comparison->count = got->count * type_lanes(got->type);
  lua_settop(L, 3);
  check_wanted(L, got, comparison);
  check(L, buffer_address(got, &comparison->got));
  Differences found;
  check(L, operation_compare(comparison->got, comparison->count, comparison->scalar, comparison->wanted,
                             origin_here(L), &found));
  return found;
}

static int expect(lua_State *L, bool nans_agree) {
  Comparison comparison = {.wanted.nans_agree = nans_agree};
  Differences found = compare(L, &comparison);
  if (found.count) raise_mismatch(L, &comparison, found);
  note_tolerated(L, comparison.wanted, found);
  lua_pushboolean(L, true);
  push_errors(L, comparison.layout, found);
  return 2;
}

static int gpu_expect(lua_State *L) { return expect(L, false); }

// core.expect_alike is gpu.expect for memory that may hold anything, so that a NaN matches a NaN.
static int core_expect_alike(lua_State *L) { return expect(L, true); }

// core.differences(got, want, tolerances) returns how many numbers differ, and the errors.
static int core_differences(lua_State *L) {
  Comparison comparison = {.wanted.nans_agree = true};
  Differences found = compare(L, &comparison);
  lua_pushinteger(L, (lua_Integer)found.count);
  push_errors(L, comparison.layout, found);
  return 2;
}

// core.take_tolerated() returns the errors that tolerances have let pass since its last call, by name.
static int core_take_tolerated(lua_State *L) {
  lua_getfield(L, LUA_REGISTRYINDEX, TOLERATED);
  lua_pushnil(L);
  lua_setfield(L, LUA_REGISTRYINDEX, TOLERATED);
  return 1;
}

void open_expect(lua_State *L) {
  static const luaL_Reg functions[] = {{"expect", gpu_expect},
                                       {"expect_alike", core_expect_alike},
                                       {"differences", core_differences},
                                       {"take_tolerated", core_take_tolerated},
                                       {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
