#include "bindings/core/allocator.h"

#include "bindings/core/bindings.h"
#include "bindings/core/hash_seed.h"
#include "host/base/bytes.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// Between the block and the memory of a userdata with no, one and two user values, as seen at the start. Each
// further one adds as much as the second.
static size_t userdata_header_bytes[3];
static char *last_block;             // of an object
static const void *first_objects[3]; // made with the state, before this allocator
static uint64_t objects_made = COUNT_OF(first_objects);

static void advise_huge_pages(char *block, size_t size) {
  size_t skipped = round_up((uintptr_t)block, HUGE_PAGE) - (uintptr_t)block;
  if (block && size >= 2 * (size_t)HUGE_PAGE)
    madvise(block + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

// An object's serial number is kept in the last bytes of its block. Objects are never resized.
// Not inlined, or _FORTIFY_SOURCE would take a block to end at the size that was asked for.
__attribute__((noinline)) static char *serial_in(char *block) {
  return block + malloc_usable_size(block) - sizeof objects_made;
}

static void *allocate_object(size_t size) {
  char *block = malloc(size + sizeof objects_made);
  if (!block) return NULL;
  advise_huge_pages(block, size);
  objects_made++;
  memcpy(serial_in(block), &objects_made, sizeof objects_made);
  last_block = block;
  return block;
}

static void *allocate(void *unused, void *block, size_t old_size_or_type, size_t size) {
  (void)unused;
  if (!size) {
    free(block);
    return NULL;
  }
  if (!block && old_size_or_type >= LUA_TTABLE && old_size_or_type <= LUA_TTHREAD)
    return allocate_object(size);
  block = realloc(block, size);
  advise_huge_pages(block, size);
  return block;
}

lua_State *state_new(void) {
  // Fast bins scatter tables among freed JSON, and passes over many rows then miss the cache.
  mallopt(M_MXFAST, 0);
  lua_State *L = state_with_fixed_seed();
  lua_setallocf(L, allocate, NULL); // the first one was realloc and free too
  lua_pushglobaltable(L);
  first_objects[0] = L;
  first_objects[1] = lua_topointer(L, LUA_REGISTRYINDEX);
  first_objects[2] = lua_topointer(L, -1);
  lua_pop(L, 1);
  for (int values = 0; values < (int)COUNT_OF(userdata_header_bytes); values++, lua_pop(L, 1)) {
    const char *memory = lua_newuserdatauv(L, 0, values);
    userdata_header_bytes[values] = memory - last_block;
  }
  return L;
}

static size_t userdata_header(lua_State *L, int index) {
  int values = 0;
  for (; lua_getiuservalue(L, index, values + 1) != LUA_TNONE; lua_pop(L, 1)) values++;
  lua_pop(L, 1);
  if (!values) return userdata_header_bytes[0];
  return userdata_header_bytes[1] + (values - 1) * (userdata_header_bytes[2] - userdata_header_bytes[1]);
}

static bool is_bare_c_function(lua_State *L, int index) {
  if (!lua_iscfunction(L, index)) return false;
  if (!lua_getupvalue(L, index, 1)) return true;
  lua_pop(L, 1);
  return false;
}

uint64_t object_serial(lua_State *L, int index) {
  char *block = (char *)lua_topointer(L, index);
  if (is_bare_c_function(L, index)) return (uintptr_t)block; // not allocated, and in the program's own order
  for (size_t i = 0; i < COUNT_OF(first_objects); i++)
    if (block == first_objects[i]) return i;
  if (lua_isthread(L, index)) block = lua_getextraspace(lua_tothread(L, index));
  if (lua_isuserdata(L, index)) block -= userdata_header(L, lua_absindex(L, index));
  uint64_t serial;
  memcpy(&serial, serial_in(block), sizeof serial);
  return serial;
}
