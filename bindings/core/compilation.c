// Jobs from Lua tables, and results to them. The keys are the names of the structs' fields.
#include "bindings/core/compilation.h"

#include "host/client/builtins.h"
#include "host/client/module.h"
#include "host/compile/machine_code.h"

#include <limits.h>
#include <string.h>

#define COMPILATION_CLASS "compilation"

typedef struct {
  CompileJob draft; // until it is started, so that an error in its table strands nothing
  Compilation *started;
} CompilationObject;

// These read the value on top of the stack, and leave it there. `what` names it in errors.
static void read_value(lua_State *L, const Schema *schema, void *value, const char *what);

static void read_text(lua_State *L, char **field, const char *what) {
  if (lua_type(L, -1) != LUA_TSTRING) raise_expected(L, lua_gettop(L), what, "a string");
  size_t size;
  const char *text = lua_tolstring(L, -1, &size);
  if (strlen(text) != size) raise_mistake(L, "%s must not hold a NUL byte", what);
  text_set(field, text);
}

static void read_list(lua_State *L, const Schema *schema, AnyList *list, const char *what) {
  schema_free(schema, list);
  lua_Integer count = (lua_Integer)lua_rawlen(L, -1);
  for (lua_Integer i = 1; i <= count; i++) {
    lua_rawgeti(L, -1, i);
    read_value(L, schema->item, list_extend(list, schema->item->size), what);
    lua_pop(L, 1);
  }
}

// An item of a list gives all its fields, in order: a define is {name, text}.
static void read_item(lua_State *L, const Schema *schema, char *item, const char *what) {
  for (const Member *member = schema->members; member->name; member++) {
    lua_rawgeti(L, -1, member - schema->members + 1);
    read_value(L, member->schema, item + member->offset, what);
    lua_pop(L, 1);
  }
}

static void read_value(lua_State *L, const Schema *schema, void *value, const char *what) {
  bool needs_table = schema->kind == SCHEMA_LIST || schema->kind == SCHEMA_STRUCT;
  if (needs_table && !lua_istable(L, -1)) raise_expected(L, lua_gettop(L), what, "a table");
  switch (schema->kind) {
  case SCHEMA_BOOL: *(bool *)value = lua_toboolean(L, -1); break;
  case SCHEMA_INT: *(int *)value = (int)check_whole(L, lua_gettop(L), what, INT_MIN, INT_MAX); break;
  case SCHEMA_TEXT: read_text(L, value, what); break;
  case SCHEMA_LIST: read_list(L, schema, value, what); break;
  case SCHEMA_STRUCT: read_item(L, schema, value, what); break;
  default: raise_mistake(L, "a job's %s cannot be given in its table", what);
  }
}

// Fields that the table lacks stay as they are.
static void read_job(lua_State *L, int index, CompileJob *job) {
  luaL_checktype(L, index, LUA_TTABLE);
  for (const Member *member = job_schema.members; member->name; member++) {
    if (lua_getfield(L, index, member->name) != LUA_TNIL)
      read_value(L, member->schema, (char *)job + member->offset, member->name);
    lua_pop(L, 1);
  }
}

static void push_value(lua_State *L, const Schema *schema, const void *value);

static void push_list(lua_State *L, const Schema *item, const AnyList *list) {
  lua_createtable(L, (int)list->count, 0);
  for (size_t i = 0; i < list->count; i++) {
    push_value(L, item, list->items + i * item->size);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
}

static void push_struct(lua_State *L, const Schema *schema, const char *value) {
  int count = 0;
  while (schema->members[count].name) count++;
  luaL_checkstack(L, 3, NULL);
  lua_createtable(L, 0, count);
  for (const Member *member = schema->members; member->name; member++) {
    push_value(L, member->schema, value + member->offset);
    lua_setfield(L, -2, member->name);
  }
}

static void push_json(lua_State *L, const json_t *json) { json_push(L, json ? json : json_null()); }

static void push_value(lua_State *L, const Schema *schema, const void *value) {
  switch (schema->kind) {
  case SCHEMA_BOOL: lua_pushboolean(L, *(const bool *)value); break;
  case SCHEMA_INT: lua_pushinteger(L, *(const int *)value); break;
  case SCHEMA_DOUBLE: lua_pushnumber(L, *(const double *)value); break;
  case SCHEMA_TEXT: lua_pushstring(L, *(char *const *)value); break;
  case SCHEMA_BYTES: lua_pushnil(L); break; // large, and copied only for the method that asks
  case SCHEMA_JSON: push_json(L, *(json_t *const *)value); break;
  case SCHEMA_LIST: push_list(L, schema->item, value); break;
  case SCHEMA_STRUCT: push_struct(L, schema, value); break;
  }
}

Compilation *check_compilation(lua_State *L, int index) {
  const CompilationObject *object = luaL_checkudata(L, index, COMPILATION_CLASS);
  if (!object->started) raise_mistake(L, "the compilation was cancelled");
  return object->started;
}

static const CompileResult *check_result(lua_State *L, int index) {
  const CompileResult *result = compilation_wait(check_compilation(L, index));
  check(L, result);
  return result;
}

// core.compile(job, source). One marked `offline` is for its `arch` alone, and needs no device.
static int core_compile(lua_State *L) {
  size_t size;
  const char *source = luaL_checklstring(L, 2, &size);
  CompilationObject *object = new_object(L, COMPILATION_CLASS, sizeof *object, 0);
  CompileJob *job = &object->draft;
  read_job(L, 1, job);
  bytes_append(&job->source, source, size);
  lua_getfield(L, 1, "offline");
  bool is_offline = lua_toboolean(L, -1);
  lua_pop(L, 1);
  luaL_argcheck(L, job->name, 1, "a job needs a name");
  luaL_argcheck(L, job->arch || !is_offline, 1, "an offline job needs an arch");
  object->started = is_offline ? compilation_start(job) : module_compile(device_of(L), job);
  check(L, object->started);
  if (!is_offline) builtins_prefetch(device_of(L));
  return 1;
}

// Returns the result and the compiler's log.
static int compilation_await(lua_State *L) {
  const CompileResult *result = check_result(L, 1);
  push_value(L, &result_schema, result);
  lua_pushstring(L, bytes_text(&result->log));
  return 2;
}

static int compilation_ptx(lua_State *L) {
  lua_pushstring(L, bytes_text(&check_result(L, 1)->ptx));
  return 1;
}

static int compilation_image(lua_State *L) {
  const Bytes *image = &check_result(L, 1)->image;
  lua_pushlstring(L, image->data, image->size);
  return 1;
}

// compilation:again(changes) waits for it, and starts the same job with those fields changed.
static int compilation_again(lua_State *L) {
  check_result(L, 1);
  CompilationObject *again = new_object(L, COMPILATION_CLASS, sizeof *again, 0);
  again->draft = job_copy(compilation_job(check_compilation(L, 1)));
  read_job(L, 2, &again->draft);
  again->started = compilation_start(&again->draft);
  check(L, again->started);
  return 1;
}

static int compilation_cancel(lua_State *L) {
  CompilationObject *object = luaL_checkudata(L, 1, COMPILATION_CLASS);
  job_free(&object->draft);
  compilation_release(object->started);
  object->started = NULL;
  return 0;
}

// core.kernel_code(cubin, symbol) returns the kernel's machine code and the number of its symbol, or nothing.
static int core_kernel_code(lua_State *L) {
  size_t size;
  const char *cubin = luaL_checklstring(L, 1, &size);
  MachineCode found;
  if (!machine_code_find(cubin, size, luaL_checkstring(L, 2), &found)) return 0;
  lua_pushlstring(L, found.code, found.size);
  lua_pushinteger(L, (lua_Integer)found.symbol);
  return 2;
}

void open_compilation(lua_State *L) {
  static const luaL_Reg metamethods[] = {{"__gc", compilation_cancel}, {NULL, NULL}};
  static const luaL_Reg methods[] = {{"wait", compilation_await},    {"ptx", compilation_ptx},
                                     {"image", compilation_image},   {"again", compilation_again},
                                     {"cancel", compilation_cancel}, {NULL, NULL}};
  define_class(L, COMPILATION_CLASS, metamethods, methods);
  luaL_setfuncs(L, (luaL_Reg[]){{"compile", core_compile}, {"kernel_code", core_kernel_code}, {NULL, NULL}},
                0);
}
