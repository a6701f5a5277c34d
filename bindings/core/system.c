// What the Lua library needs from the operating system, and Lua lacks.
#include "bindings/core/bindings.h"

#include "bindings/core/files.h"
#include "host/base/bytes.h"
#include "host/base/embedded.h"
#include "host/base/process.h"
#include "host/base/toolkit.h"
#include "host/compile/includes.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wchar.h>

static int descriptor_of(lua_State *L, int index) {
  const luaL_Stream *stream = luaL_checkudata(L, index, LUA_FILEHANDLE);
  return stream->closef ? fileno(stream->f) : -1;
}

// core.realpath(path) returns it resolved and whether it is a folder, or nil and a message.
static int core_realpath(lua_State *L) {
  char resolved[PATH_MAX];
  struct stat file;
  const char *path = luaL_checkstring(L, 1);
  if (!realpath(path, resolved) || stat(resolved, &file) != 0) return luaL_fileresult(L, 0, path);
  lua_pushstring(L, resolved);
  lua_pushboolean(L, S_ISDIR(file.st_mode));
  return 2;
}

// core.terminal_width(file) returns nothing unless the file is a terminal.
static int core_terminal_width(lua_State *L) {
  struct winsize size;
  if (ioctl(descriptor_of(L, 1), TIOCGWINSZ, &size) != 0) return 0;
  lua_pushinteger(L, size.ws_col ? size.ws_col : 80);
  return 1;
}

// core.text_width(text): the columns that UTF-8 text takes in a terminal.
static int core_text_width(lua_State *L) {
  size_t size;
  const char *text = luaL_checklstring(L, 1, &size);
  locale_t before = uselocale(utf8_locale());
  wchar_t *wide = must(malloc((size + 1) * sizeof *wide));
  size_t count = mbstowcs(wide, text, size + 1);
  int width = count == (size_t)-1 ? -1 : wcswidth(wide, count);
  free(wide);
  uselocale(before);
  lua_pushinteger(L, width < 0 ? (lua_Integer)size : width);
  return 1;
}

// core.follow_parent(): this process ends when the one that started it does.
static int core_follow_parent(lua_State *L) {
  return luaL_fileresult(L, prctl(PR_SET_PDEATHSIG, SIGKILL) == 0, NULL);
}

// core.signal_children(): passes Ctrl-C on, in case it was sent to this process alone.
static int core_signal_children(lua_State *L) {
  Bytes children = {0};
  bool ok = bytes_append_file(&children, "/proc/thread-self/children");
  long child;
  for (char *at = children.data; at && (child = strtol(at, &at, 10)) > 0;) kill((pid_t)child, SIGINT);
  bytes_free(&children);
  return luaL_fileresult(L, ok, NULL);
}

static int close_stream(lua_State *L) {
  const luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
  return luaL_fileresult(L, fclose(stream->f) == 0, NULL);
}

// core.take_output() returns standard output as a file of its own, and that file's descriptor. Whatever else
// writes to standard output from then on, in Lua, in C or in a child, reaches standard error.
static int core_take_output(lua_State *L) {
  luaL_Stream *stream = lua_newuserdatauv(L, sizeof *stream, 0);
  *stream = (luaL_Stream){0};
  luaL_setmetatable(L, LUA_FILEHANDLE);
  if (fflush(stdout) != 0) return luaL_fileresult(L, 0, NULL);
  int fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (fd < 0) return luaL_fileresult(L, 0, NULL);
  stream->f = fdopen(fd, "w");
  if (!stream->f) {
    int results = luaL_fileresult(L, 0, NULL);
    close(fd);
    return results;
  }
  stream->closef = close_stream;
  if (dup2(STDERR_FILENO, STDOUT_FILENO) < 0) return luaL_fileresult(L, 0, NULL);
  lua_pushinteger(L, fd);
  return 2;
}

static int core_digest(lua_State *L) {
  size_t size;
  const char *text = luaL_checklstring(L, 1, &size);
  lua_pushstring(L, digest(text, size).hex);
  return 1;
}

// core.lock(file) returns false if another process holds it. Without support for locks, it goes unlocked.
static int core_lock(lua_State *L) {
  lua_pushboolean(L, flock(descriptor_of(L, 1), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK);
  return 1;
}

static int core_truncate(lua_State *L) {
  return luaL_fileresult(L, ftruncate(descriptor_of(L, 1), luaL_checkinteger(L, 2)) == 0, NULL);
}

// core.stat(path) returns its permissions, whether it is an ordinary file, and when it changed; or nothing.
static int core_stat(lua_State *L) {
  struct stat file;
  if (stat(luaL_checkstring(L, 1), &file) != 0) return 0;
  lua_pushinteger(L, file.st_mode & ACCESSPERMS);
  lua_pushboolean(L, S_ISREG(file.st_mode));
  lua_pushinteger(L, file.st_ctime);
  return 3;
}

// core.set_permissions(file, permissions)
static int core_set_permissions(lua_State *L) {
  return luaL_fileresult(L, fchmod(descriptor_of(L, 1), (mode_t)luaL_checkinteger(L, 2)) == 0, NULL);
}

static int core_make_folder(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  return luaL_fileresult(L, mkdir(path, 0777) == 0 || errno == EEXIST, path);
}

// core.make_link(path, target) leaves what is there already.
static int core_make_link(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  return luaL_fileresult(L, symlink(luaL_checkstring(L, 2), path) == 0 || errno == EEXIST, path);
}

static int core_change_folder(lua_State *L) {
  return luaL_fileresult(L, chdir(luaL_checkstring(L, 1)) == 0, lua_tostring(L, 1));
}

static int core_scratch_folder(lua_State *L) {
  char *path = scratch_folder();
  check(L, path);
  lua_pushstring(L, path);
  free(path);
  return 1;
}

static int core_remove_tree(lua_State *L) {
  remove_tree(luaL_checkstring(L, 1));
  return 0;
}

static int core_embedded(lua_State *L) {
  const Embedded *file = embedded_find(luaL_checkstring(L, 1));
  return file && lua_pushlstring(L, file->text, file->end - file->text);
}

// core.toolkit() returns the NVRTC library's path, the folder that has cuda.h, and NVRTC's version.
static int core_toolkit(lua_State *L) {
  const Toolkit *chosen = toolkit();
  check(L, chosen);
  lua_pushstring(L, chosen->nvrtc);
  lua_pushstring(L, chosen->include);
  lua_pushfstring(L, "%d.%d", chosen->version / 100, chosen->version % 100);
  return 3;
}

// core.toolkit_state() tells what `culua doctor` asks.
static int core_toolkit_state(lua_State *L) {
  check(L, toolkit());
  lua_newtable(L);
  set_boolean(L, "is_whole", toolkit()->is_whole);
  set_string(L, "remedy", toolkit_remedy(toolkit_need(), false));
  set_string(L, "remedy_for_programs", toolkit_remedy(toolkit_need(), true));
  char *cupti = toolkit_library("libcupti");
  if (cupti) set_string(L, "cupti", cupti);
  free(cupti);
  return 1;
}

// core.is_toolkit_header(path). A compile for another architecture may have used another toolkit.
static int core_is_toolkit_header(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  const Toolkit *each;
  size_t index = 0;
  while ((each = toolkit_at(index)) && !(each->version && toolkit_has_header(each, path))) index++;
  lua_pushboolean(L, each != NULL);
  return 1;
}

// core.toolkit_header(name) returns its path, or nil.
static int core_toolkit_header(lua_State *L) {
  const char *name = luaL_checkstring(L, 1);
  char *path = toolkit() ? includes_find_in_toolkit(name) : NULL;
  lua_pushstring(L, path);
  free(path);
  return 1;
}

// core.toolkit_program(name) returns its path, or nil.
static int core_toolkit_program(lua_State *L) {
  char *path = toolkit_program(luaL_checkstring(L, 1));
  lua_pushstring(L, path);
  free(path);
  return 1;
}

void open_system(lua_State *L) {
  static const luaL_Reg functions[] = {{"realpath", core_realpath},
                                       {"terminal_width", core_terminal_width},
                                       {"take_output", core_take_output},
                                       {"digest", core_digest},
                                       {"lock", core_lock},
                                       {"truncate", core_truncate},
                                       {"stat", core_stat},
                                       {"set_permissions", core_set_permissions},
                                       {"make_folder", core_make_folder},
                                       {"make_link", core_make_link},
                                       {"change_folder", core_change_folder},
                                       {"scratch_folder", core_scratch_folder},
                                       {"remove_tree", core_remove_tree},
                                       {"embedded", core_embedded},
                                       {"toolkit", core_toolkit},
                                       {"is_toolkit_header", core_is_toolkit_header},
                                       {"toolkit_header", core_toolkit_header},
                                       {"toolkit_state", core_toolkit_state},
                                       {"toolkit_program", core_toolkit_program},
                                       {"text_width", core_text_width},
                                       {"follow_parent", core_follow_parent},
                                       {"signal_children", core_signal_children},
                                       {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
  open_files(L);
  set_integer(L, "cores", process_cores());
  set_string(L, "program", process_path());
  set_string(L, "version", CULUA_VERSION);
}
