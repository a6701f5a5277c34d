#include "host/observer/sites.h"

#include "host/base/failure.h"
#include "host/observer/journal.h"

#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

// Unwinding takes longer than a launch. But a stack is one seen before if each of its return addresses still
// lies where it lay then.
typedef struct {
  Definition site;
  int depth;
  const uintptr_t *bottom; // what lies below is this file's
  struct {
    uintptr_t address;
    const uintptr_t *slot;
  } frames[MOST_FRAMES];
} Stack;

typedef struct {
  const void *bottom;
  Definition call, kernel;
  uint64_t phase;
} Key;

enum { STACKS_FOR_KEY = 16 };

typedef struct {
  Key key;
  unsigned added;
  Stack *stacks[STACKS_FOR_KEY];
} Seen;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *seen_tree;

static int compare_keys(const void *left, const void *right) { return memcmp(left, right, sizeof(Key)); }

// From the innermost, since each frame that matches proves that the next exists.
static bool is_present(const Stack *stack) {
  for (int i = 0; i < stack->depth; i++)
    if (*stack->frames[i].slot != stack->frames[i].address) return false;
  return true;
}

static Definition recall(const Key *key) {
  Definition site = 0;
  pthread_mutex_lock(&lock);
  Seen **seen = tfind(key, &seen_tree, compare_keys);
  for (int i = 0; seen && !site && i < STACKS_FOR_KEY && (*seen)->stacks[i]; i++)
    if (is_present((*seen)->stacks[i])) site = (*seen)->stacks[i]->site;
  pthread_mutex_unlock(&lock);
  return site;
}

static void remember(const Key *key, const Stack *stack) {
  pthread_mutex_lock(&lock);
  Seen **found = tfind(key, &seen_tree, compare_keys);
  Seen *seen = found ? *found : must(calloc(1, sizeof *seen));
  seen->key = *key;
  if (!found) must(tsearch(seen, &seen_tree, compare_keys));
  Stack **place = &seen->stacks[seen->added++ % STACKS_FOR_KEY];
  if (!*place) *place = must(malloc(sizeof *stack));
  **place = *stack;
  pthread_mutex_unlock(&lock);
}

// On x86-64 a return address is the last word below its frame. Elsewhere is_present fails at once.
static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *unwound) {
  Stack *stack = unwound;
  const uintptr_t *slot = (const uintptr_t *)_Unwind_GetCFA(context) - 1;
  uintptr_t address = _Unwind_GetIP(context);
  if (!address) return _URC_END_OF_STACK;
  if (slot <= stack->bottom) return _URC_NO_REASON;
  stack->frames[stack->depth].address = address;
  stack->frames[stack->depth].slot = slot;
  return ++stack->depth == MOST_FRAMES ? _URC_END_OF_STACK : _URC_NO_REASON;
}

typedef struct {
  const Stack *stack;
  const char *files[MOST_FRAMES];
  uintptr_t bases[MOST_FRAMES];
} Owners;

// dladdr would also search each library's symbols, of which PyTorch's have very many.
static int claim_frames(struct dl_phdr_info *object, size_t size, void *found) {
  (void)size;
  Owners *owners = found;
  for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
    if (part->p_type != PT_LOAD || !(part->p_flags & PF_X)) continue;
    for (int i = 0; i < owners->stack->depth; i++) {
      if (owners->stack->frames[i].address - (object->dlpi_addr + part->p_vaddr) >= part->p_memsz) continue;
      owners->files[i] = object->dlpi_name;
      owners->bases[i] = object->dlpi_addr;
    }
  }
  return 0;
}

// The loader has no name for the program itself, and a relative one for what was opened by one.
static Definition define_file(const char *name) {
  if (!name || *name == '/') return journal_text(name);
  char *path = realpath(*name ? name : "/proc/self/exe", NULL);
  Definition file = journal_text(path);
  free(path);
  return file;
}

static Definition define_site(const Key *key, const Stack *stack) {
  Owners owners = {.stack = stack};
  dl_iterate_phdr(claim_frames, &owners);
  SiteRecord site = {.call = key->call, .kernel = key->kernel, .phase = key->phase};
  for (int i = 0; i < stack->depth; i++) {
    bool is_as_before = i > 0 && owners.files[i] == owners.files[i - 1];
    site.frames[i].file = is_as_before ? site.frames[i - 1].file : define_file(owners.files[i]);
    site.frames[i].address = stack->frames[i].address - owners.bases[i];
  }
  return journal_define(RECORD_SITE, &site, offsetof(SiteRecord, frames) + stack->depth * sizeof(Frame));
}

static __attribute__((noinline)) Definition unwind(const Key *key) {
  Stack stack = {.bottom = key->bottom};
  _Unwind_Backtrace(add_frame, &stack);
  stack.site = define_site(key, &stack);
  if (is_present(&stack)) remember(key, &stack);
  return stack.site;
}

__attribute__((noinline)) Definition site_here(Definition call, Definition kernel, Phase phase) {
  Key key = {__builtin_frame_address(0), call, kernel, phase};
  Definition site = recall(&key);
  return site ? site : unwind(&key);
}
