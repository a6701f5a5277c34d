#include "bindings/allocator.h"

#include "bindings/bindings.h"
#include "host/base/bytes.h"
#include "host/base/process.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

#define DRAFT_CLASS "draft"

typedef struct {
  char *block;
  size_t size;
} Draft;

static size_t header_bytes; // between a long string's block and its text
static char *last_string_block;
static Draft *offered;

static void advise_huge_pages(char *block, size_t size) {
  size_t skipped = round_up((uintptr_t)block, HUGE_PAGE) - (uintptr_t)block;
  if (block && size >= 2 * (size_t)HUGE_PAGE)
    madvise(block + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

static void *allocate(void *unused, void *block, size_t old_size_or_type, size_t size) {
  (void)unused;
  if (!size) {
    free(block);
    return NULL;
  }
  bool is_string = !block && old_size_or_type == LUA_TSTRING;
  if (is_string && offered && size == header_bytes + offered->size + 1) {
    block = offered->block;
    offered->block = NULL;
    offered = NULL;
    return block;
  }
  block = realloc(block, size);
  advise_huge_pages(block, size);
  if (is_string) last_string_block = block;
  return block;
}

static int draft_collect(lua_State *L) {
  free(((Draft *)lua_touserdata(L, 1))->block);
  return 0;
}

lua_State *state_new(void) {
  static const char long_text[256];
  // Fast bins scatter tables among freed JSON, and passes over many rows then miss the cache.
  mallopt(M_MXFAST, 0);
  lua_State *L = must(luaL_newstate());
  lua_setallocf(L, allocate, NULL); // the first one was realloc and free too
  const char *text = lua_pushlstring(L, long_text, sizeof long_text);
  header_bytes = text - last_string_block;
  lua_pop(L, 1);
  define_class(L, DRAFT_CLASS, (luaL_Reg[]){{"__gc", draft_collect}, {NULL, NULL}}, NULL);
  return L;
}

char *string_prepare(lua_State *L, size_t size) {
  Draft *draft = new_object(L, DRAFT_CLASS, sizeof *draft, 0);
  bool fits = size < STAGING_BYTES || size < host_memory_available();
  *draft = (Draft){fits ? malloc(header_bytes + size + 1) : NULL, size};
  if (!draft->block)
    raise_error(L, FAILURE_MEMORY, "out of host memory for a string of %s", byte_size((double)size).text);
  advise_huge_pages(draft->block, size);
  return draft->block + header_bytes;
}

// Lua takes the draft's block for its string, and copies the text onto itself, which the C library skips.
void string_finish(lua_State *L) {
  Draft *draft = lua_touserdata(L, -1);
  offered = draft->size >= HUGE_PAGE ? draft : NULL;
  lua_pushlstring(L, draft->block + header_bytes, draft->size);
  offered = NULL;
  free(draft->block);
  draft->block = NULL;
  lua_remove(L, -2);
}
