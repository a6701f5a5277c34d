// Starts Lua and hands the command line to culua/cli.lua, or becomes a worker.
#include "host/worker/serve/main.h"
#include "bindings/core/allocator.h"
#include "bindings/core/owners.h"
#include "bindings/core/repeatable.h"
#include "host/base/embedded.h"
#include "host/base/process.h"
#include "host/client/builtins.h"
#include "host/compile/worker/serve.h"
#include "host/worker/cpu/backend.h"
#include "host/worker/cuda/backend.h"
#include "host/worker/cuda/sanitize/checker.h"
#include "host/worker/cuda/sanitize/mirror.h"

#include <fcntl.h>
#include <lualib.h>
#include <stdlib.h>
#include <string.h>

static int open_core(lua_State *L) {
  // clang-format off
  static void (*const parts[])(lua_State *) = {
      open_errors, open_arguments, open_system, open_json, open_records, open_surrogate, open_line_editor,
      open_device, open_scope, open_checkpoint, open_types, open_owners,
      open_buffer, open_buffer_makers, open_buffer_math, open_expect, open_formats, open_descriptors,
      open_compilation, open_module, open_kernel, open_host_function, open_opaque, open_capture,
      open_streams, open_timing, open_measurement, open_trace, open_program, open_journals,
  };
  // clang-format on
  lua_newtable(L);
  for (size_t i = 0; i < COUNT_OF(parts); i++) parts[i](L);
  return 1;
}

// "culua.a.b" is bindings/culua/a/b.lua or b/init.lua, as it was when the program was built.
static int search_library(lua_State *L) {
  const char *name = luaL_checkstring(L, 1);
  if (!starts_with(name, "culua.")) return 0;
  const char *path = luaL_gsub(L, name + strlen("culua."), ".", "/");
  const Embedded *file = embedded_find(lua_pushfstring(L, "bindings/culua/%s.lua", path));
  if (!file) file = embedded_find(lua_pushfstring(L, "bindings/culua/%s/init.lua", path));
  if (!file) return 0;
  if (luaL_loadbuffer(L, file->text, file->end - file->text, lua_pushfstring(L, LIBRARY_CHUNK "%s", path)) !=
      LUA_OK)
    lua_error(L);
  return 1;
}

static int run_command_line(lua_State *L) {
  char **arguments = lua_touserdata(L, 1);
  luaL_openlibs(L);
  make_repeatable(L);
  luaL_requiref(L, "culua.core", open_core, false);
  lua_getglobal(L, "package");
  lua_getfield(L, -1, "searchers");
  for (lua_Integer i = luaL_len(L, -1); i >= 2; i--) { // before the searchers of files
    lua_rawgeti(L, -1, i);
    lua_rawseti(L, -2, i + 1);
  }
  lua_pushcfunction(L, search_library);
  lua_rawseti(L, -2, 2);

  lua_getglobal(L, "require");
  lua_pushliteral(L, "culua.cli");
  lua_call(L, 1, 1);
  lua_newtable(L);
  for (int i = 0; arguments[i]; i++) {
    lua_pushstring(L, arguments[i]);
    lua_rawseti(L, -2, i);
  }
  catch_interrupts(L);
  lua_call(L, 1, 1);
  return 1;
}

static int run_worker(const char *role, const char *parent) {
  if (!process_become_worker((pid_t)strtol(parent, NULL, 10))) return EXIT_FAILURE;
  if (strcmp(role, "compile") == 0) return compile_worker_main();
  if (strcmp(role, "checker") == 0) return checker_main();
  return device_worker_main((BackendChoice[]){{&cuda_backend, mirror_backend}, {&cpu_backend, NULL}});
}

static Device device;

// Also when a script calls os.exit.
static void stop_workers(void) {
  builtins_shutdown(&device);
  pool_shutdown();
  device_shutdown(&device);
}

int main(int count, char **arguments) {
  if (count == 4 && strcmp(arguments[1], WORKER_FLAG) == 0) return run_worker(arguments[2], arguments[3]);
  // A closed standard descriptor would otherwise be taken by the next file that is opened.
  for (int fd = 0; fd <= 2; fd++)
    if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd) return EXIT_FAILURE;
  signal(SIGXFSZ, SIG_IGN); // a file that cannot grow is an error like a full disk
  device = device_new();
  if (atexit(stop_workers) != 0) return EXIT_FAILURE;
  lua_State *L = state_new();
  *(Device **)lua_getextraspace(L) = &device;
  lua_pushcfunction(L, run_command_line);
  lua_pushlightuserdata(L, arguments);
  bool ran = lua_pcall(L, 1, 1, 0) == LUA_OK;
  int status = ran ? (int)lua_tointeger(L, -1) : process_interrupted ? 130 : EXIT_FAILURE;
  if (!ran) fprintf(stderr, "culua: %s\n", lua_tostring(L, -1));
  signal(SIGINT, SIG_IGN);
  lua_sethook(L, NULL, 0, 0);
  lua_close(L);
  return status;
}
