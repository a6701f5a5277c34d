// Running a user's program, for `culua profile`.
#include "bindings/core/bindings.h"

#include "host/base/toolkit.h"
#include "host/profile/architecture.h"
#include "host/profile/program.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// core.run_program(path, arguments, settings) returns how it ended; or nil, a message and errno.
static int core_run_program(lua_State *L) {
  Program program = {luaL_checkstring(L, 1), string_list(L, 2), string_list(L, 3)};
  Ending ending;
  if (!program_run(&program, &ending)) return luaL_fileresult(L, 0, program.path);
  bool is_killed = WIFSIGNALED(ending.status);
  lua_newtable(L);
  set_integer(L, "status", is_killed ? 128 + WTERMSIG(ending.status) : WEXITSTATUS(ending.status));
  if (is_killed) set_string(L, "signal", strsignal(WTERMSIG(ending.status)));
  set_integer(L, "pid", ending.pid);
  set_number(L, "start", ending.start);
  set_number(L, "seconds", ending.end - ending.start);
  return 1;
}

// core.can_execute(path) is false also on a file system that is mounted noexec.
static int core_can_execute(lua_State *L) {
  lua_pushboolean(L, access(luaL_checkstring(L, 1), X_OK) == 0);
  return 1;
}

// core.private_folder(parent) makes one, and returns its path; or nil and a message.
static int core_private_folder(lua_State *L) {
  char *path = must(strdup(lua_pushfstring(L, "%s/culua-XXXXXX", luaL_checkstring(L, 1))));
  int results = mkdtemp(path) ? (lua_pushstring(L, path), 1) : luaL_fileresult(L, 0, lua_tostring(L, 1));
  free(path);
  return results;
}

// core.toolkit_library(name) returns its path, or nil.
static int core_toolkit_library(lua_State *L) {
  char *path = toolkit_library(luaL_checkstring(L, 1));
  lua_pushstring(L, path);
  free(path);
  return 1;
}

// core.first_architecture() returns that of the GPU which a program gets, and makes no context.
static int core_first_architecture(lua_State *L) {
  int common = common_architecture();
  if (common) return lua_pushfstring(L, "sm_%d", common) != NULL;
  DeviceInfo first;
  check(L, device_describe_first(&first));
  lua_pushstring(L, first.target);
  return 1;
}

void open_program(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"run_program", core_run_program},         {"can_execute", core_can_execute},
      {"private_folder", core_private_folder},   {"first_architecture", core_first_architecture},
      {"toolkit_library", core_toolkit_library}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
