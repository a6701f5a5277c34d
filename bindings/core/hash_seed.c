// Lua has no call to set the seed, and may be a shared library. So it is overwritten from the allocator,
// after Lua has chosen it and before the first string is made.
#include "bindings/core/hash_seed.h"

#include "host/base/failure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(LUA_VERSION_NUM == 504, "Globals is Lua 5.4's");

typedef struct {
  lua_Integer value;
  unsigned char type;
} Value;

// How the part of a state that its threads share begins.
typedef struct {
  lua_Alloc allocator;
  void *allocator_data;
  size_t bytes_in_use, collector[3], strings[2];
  Value registry, is_unfinished;
  unsigned seed;
} Globals;

static char *state_block;
static size_t state_bytes;
static bool is_fixed;

static void fix_seed(lua_Alloc allocator) {
  for (size_t at = 0; at + sizeof(Globals) <= state_bytes; at += sizeof(void *)) {
    Globals *globals = (Globals *)(state_block + at);
    if (globals->allocator != allocator || globals->bytes_in_use != state_bytes) continue;
    if (globals->registry.type != LUA_TNIL || globals->is_unfinished.type != LUA_TNUMBER) continue;
    globals->seed = 0x9E3779B9;
    is_fixed = true;
  }
}

static void *allocate(void *unused, void *block, size_t old_size, size_t size) {
  (void)unused, (void)old_size;
  if (!size) {
    free(block);
    return NULL;
  }
  if (!state_block) {
    state_block = calloc(1, size);
    state_bytes = size;
    return state_block;
  }
  if (!is_fixed) fix_seed(allocate);
  return realloc(block, size);
}

// What luaL_newstate would have given `warn`.
static void show_warning(void *unused, const char *piece, int is_continued) {
  static bool is_on, is_begun;
  (void)unused;
  if (!is_begun && !is_continued && *piece == '@') {
    if (strcmp(piece, "@on") == 0) is_on = true;
    if (strcmp(piece, "@off") == 0) is_on = false;
    return;
  }
  if (is_on) fprintf(stderr, "%s%s%s", is_begun ? "" : "Lua warning: ", piece, is_continued ? "" : "\n");
  is_begun = is_continued;
}

lua_State *state_with_fixed_seed(void) {
  lua_State *L = must(lua_newstate(allocate, NULL));
  if (!is_fixed) {
    fputs("culua: this Lua library's state is not laid out as in Lua 5.4\n", stderr);
    exit(EXIT_FAILURE);
  }
  lua_setwarnf(L, show_warning, NULL);
  return L;
}
