// What the observer wrote of a program. The types are in bindings/culua/profile/journals.d.lua.
#include "bindings/core/bindings.h"

#include "host/profile/journal_reader.h"
#include "host/profile/source_lines.h"
#include "host/profile/tally.h"

typedef struct {
  json_t *json;
  Journal *journal;
} Held;

static bool release(void *state, bool is_failing) {
  (void)is_failing;
  Held *held = state;
  json_decref(held->json);
  journal_close(held->journal);
  return true;
}

// Takes the value.
static void push_held(lua_State *L, Held *held, json_t *value) {
  json_decref(held->json);
  held->json = value;
  check(L, value);
  json_push(L, value);
}

// core.tally(paths, start, seconds, pid)
static int core_tally(lua_State *L) {
  double start = luaL_checknumber(L, 2);
  Ending ending = {
      .start = start, .end = start + luaL_checknumber(L, 3), .pid = (pid_t)luaL_checkinteger(L, 4)};
  const char *const *paths = string_list(L, 1);
  Held *held = push_finally(L, release, sizeof *held);
  push_held(L, held, tally_journals(paths, &ending));
  return 1;
}

// core.source_lines(path, return_address)
static int core_source_lines(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  uint64_t address = luaL_checkinteger(L, 2);
  Held *held = push_finally(L, release, sizeof *held);
  push_held(L, held, source_lines_at(path, address));
  return 1;
}

static void push_event(lua_State *L, const char *kind, uint64_t start, uint64_t end) {
  lua_createtable(L, 0, 8);
  set_string(L, "kind", kind);
  set_number(L, "start", (double)start * 1e-9);
  set_number(L, "duration", (double)(end - start) * 1e-9);
}

static void push_work(lua_State *L, const char *kind, GpuWork work) {
  push_event(L, kind, work.start, work.end);
  set_integer(L, "stream", work.stream);
  set_integer(L, "correlation", work.correlation);
}

static void push_call(lua_State *L, const CallRecord *call) {
  push_event(L, "call", call->start, call->end);
  set_integer(L, "site", call->site);
  set_integer(L, "thread", call->thread);
  set_integer(L, "correlation", call->correlation);
  if (call->result) set_integer(L, "result", call->result);
}

static void push_copy(lua_State *L, const CopyRecord *copy) {
  push_work(L, copy->kind == COPY_FILL ? "fill" : "copy", copy->work);
  set_string(L, "name", copy_names[copy->kind]);
  set_integer(L, "bytes", (lua_Integer)copy->bytes);
  set_integer(L, "device", copy->device);
}

static void push_definition(lua_State *L, Held *held) {
  Definition number = held->journal->definitions.count;
  bool is_site = held->journal->record.kind == RECORD_SITE;
  push_held(L, held, (is_site ? describe_site : describe_shape)(held->journal, number));
  set_string(L, "kind", is_site ? "site" : "shape");
  set_integer(L, "number", number);
}

// False if it pushed nothing.
static bool push_record(lua_State *L, Held *held) {
  const Record *record = &held->journal->record;
  switch (record->kind) {
  case RECORD_SITE:
  case RECORD_SHAPE: push_definition(L, held); return true;
  case RECORD_CALL: push_call(L, &record->call); return true;
  case RECORD_SPAN:
    push_event(L, "span", record->span.start, record->span.end);
    set_string(L, "name", phase_names[record->span.phase]);
    return true;
  case RECORD_KERNEL:
    if (!has_times(record->kernel.work)) return false;
    push_work(L, "kernel", record->kernel.work);
    set_integer(L, "shape", record->kernel.shape);
    return true;
  case RECORD_COPY:
    if (has_times(record->copy.work)) push_copy(L, &record->copy);
    return has_times(record->copy.work);
  default: return false;
  }
}

// core.walk_journal(path, visit) calls visit with each event.
static int core_walk_journal(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  Held *held = push_finally(L, release, sizeof *held);
  held->journal = journal_read(path);
  check(L, held->journal || fail_errno(path));
  while (journal_next(held->journal)) {
    if (!push_record(L, held)) continue;
    lua_pushvalue(L, 2);
    lua_insert(L, -2);
    lua_call(L, 1, 0);
  }
  return 0;
}

void open_journals(lua_State *L) {
  static const luaL_Reg functions[] = {{"tally", core_tally},
                                       {"source_lines", core_source_lines},
                                       {"walk_journal", core_walk_journal},
                                       {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
