// What the binding files share. Each adds its functions to the table on top of the stack: `culua.core`.
#pragma once
#include "host/client/control.h"

#include <jansson.h>
#include <lauxlib.h>
#include <lua.h>

void open_errors(lua_State *L);
void open_arguments(lua_State *L);
void open_system(lua_State *L);
void open_json(lua_State *L);
void open_records(lua_State *L);
void open_device(lua_State *L);
void open_scope(lua_State *L);
void open_checkpoint(lua_State *L);
void open_types(lua_State *L);
void open_buffer(lua_State *L);
void open_buffer_makers(lua_State *L);
void open_buffer_math(lua_State *L);
void open_descriptors(lua_State *L);
void open_expect(lua_State *L);
void open_compilation(lua_State *L);
void open_module(lua_State *L);
void open_kernel(lua_State *L);
void open_host_function(lua_State *L);
void open_streams(lua_State *L);
void open_timing(lua_State *L);
void open_measurement(lua_State *L);
void open_trace(lua_State *L);
void open_program(lua_State *L);
void open_journals(lua_State *L);
void open_line_editor(lua_State *L);
void open_surrogate(lua_State *L);
void open_formats(lua_State *L);
void open_opaque(lua_State *L);
void open_capture(lua_State *L);

static inline Device *device_of(lua_State *L) { return *(Device **)lua_getextraspace(L); }

// The chunk names of the embedded library begin with this, so that errors and launches can name the script
// instead.
#define LIBRARY_CHUNK "=[culua]"

#define BUFFER_CLASS "buffer"

// The innermost line that is the script's own.
Site script_site(lua_State *L);
// These raise a string that begins with that line.
_Noreturn void raise_error(lua_State *L, FailureKind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
_Noreturn void raise_failure(lua_State *L);
#define raise_mistake(L, ...) raise_error(L, FAILURE_ERROR, __VA_ARGS__)

static inline void check(lua_State *L, bool ok) {
  if (!ok) raise_failure(L);
}

// "the number 1.5", "a buffer of double": for messages. Pushes it.
const char *describe_value(lua_State *L, int index);
_Noreturn void raise_expected(lua_State *L, int index, const char *what, const char *expected);
// "; did you mean 'x'?" if one of the NULL-terminated choices is near, or else a list of them. Pushes it.
const char *suggest(lua_State *L, const char *word, const char *const *choices);
// A Lua list of strings as a NULL-terminated array, in memory that it pushes.
const char *const *string_list(lua_State *L, int index);
// The value at `index` is nil, or a table with no other keys.
void check_options(lua_State *L, int index, const char *what, const char *const *keys);
// Raises if more than `most` arguments, other than nil, follow the first `skipped`.
void check_surplus(lua_State *L, int skipped, int most, const char *what);
void check_callable(lua_State *L, int index, const char *what);
// Pushes the option, and returns whether it was given.
bool push_option(lua_State *L, int index, const char *key);
lua_Integer check_whole(lua_State *L, int index, const char *what, lua_Integer least, lua_Integer most);
double check_real(lua_State *L, int index, const char *what, double least);
void *check_object(lua_State *L, int index, const char *class, const char *what);
void *new_object(lua_State *L, const char *class, size_t size, int uservalues);
// Leaves the stack as it was. Methods may be NULL.
void define_class(lua_State *L, const char *class, const luaL_Reg *metamethods, const luaL_Reg *methods);

void set_integer(lua_State *L, const char *key, lua_Integer value);
void set_number(lua_State *L, const char *key, double value);
void set_boolean(lua_State *L, const char *key, bool value);
void set_extent(lua_State *L, const char *key, const int extent[3]);
void set_string(lua_State *L, const char *key, const char *value);

// Pushes a value whose `action` is called when this C function returns or raises. Unlike a protected call,
// that keeps an error's traceback. The action gets `size` bytes of state, which start as zeros and are
// returned. If it returns false, the failure is raised, unless it is a lesser one than is being
// raised.
typedef bool Finally(void *state, bool is_failing);
void *push_finally(lua_State *L, Finally *action, size_t size);

// Ctrl-C becomes an error that pcall cannot swallow: only core.attempt ends it.
void catch_interrupts(lua_State *L);

// The caller owns the result.
json_t *json_from_lua(lua_State *L, int index);
void json_push(lua_State *L, const json_t *value);

// The default stream for nil.
Origin origin_on_stream(lua_State *L, int index);
static inline Origin origin_here(lua_State *L) { return (Origin){device_of(L), 0, script_site(L)}; }
