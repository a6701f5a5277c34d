// Capture files. The object that scripts see is in culua/capture.
#include "bindings/core/module.h"
#include "bindings/core/types.h"
#include "bindings/core/values.h"
#include "host/client/captures.h"
#include "host/compile/names.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define FILE_CLASS "capture file"

enum { FILE_IMAGE = 1, FILE_BUFFERS = 2 };

static OpenCapture *self(lua_State *L) { return luaL_checkudata(L, 1, FILE_CLASS); }

// core.open_capture(path) returns the file, or nil and why not. It needs no device.
static int core_open_capture(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  OpenCapture *capture = new_object(L, FILE_CLASS, sizeof *capture, FILE_BUFFERS);
  capture->file.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (capture->file.fd < 0) failure_set(FAILURE_ERROR, "%m");
  if (capture->file.fd >= 0 && capture_open(&capture->file, capture->file.fd)) return 1;
  capture_release(capture);
  lua_pushnil(L);
  lua_pushstring(L, failure()->message);
  return 2;
}

static void set_bytes(lua_State *L, const char *key, const void *data, size_t size) {
  lua_pushlstring(L, data, size);
  lua_setfield(L, -2, key);
}

static void set_sizes(lua_State *L, const char *key, const uint32_t sizes[3]) {
  if (sizes[0]) set_extent(L, key, (int[]){(int)sizes[0], (int)sizes[1], (int)sizes[2]});
}

static void set_shape(lua_State *L, const SavedLaunch *launch) {
  lua_newtable(L);
  set_sizes(L, "grid", launch->grid);
  set_sizes(L, "block", launch->block);
  set_sizes(L, "cluster", launch->cluster);
  set_integer(L, "shared", launch->shared);
  if (launch->cooperative) set_boolean(L, "cooperative", true);
  if (launch->programmatic) set_boolean(L, "programmatic", true);
  lua_setfield(L, -2, "shape");
}

static bool free_texts(void *texts, bool is_failing) {
  (void)is_failing;
  texts_free(texts);
  return true;
}

static void set_arguments(lua_State *L, const CaptureFile *file, const Texts *spellings) {
  const char *bytes = file->arguments.data;
  size_t count = COUNT_IN(uint32_t, &file->parameters);
  lua_newtable(L);
  for (size_t i = 0; i < count; i++) {
    uint32_t size = ((const uint32_t *)file->parameters.data)[i];
    lua_newtable(L);
    set_bytes(L, "bytes", bytes, size);
    if (spellings->count == count)
      set_string(L, "spelling", spellings->items[i] + strspn(spellings->items[i], " "));
    lua_rawseti(L, -2, (lua_Integer)i + 1);
    bytes += size;
  }
  lua_setfield(L, -2, "arguments");
}

static void set_ranges(lua_State *L, const CaptureFile *file) {
  lua_newtable(L);
  FOR_EACH_IN(SavedRange, range, &file->ranges) {
    lua_newtable(L);
    set_integer(L, "address", (lua_Integer)range->address);
    set_integer(L, "bytes", (lua_Integer)range->bytes);
    if (range_is_variable(range)) set_string(L, "symbol", file->names.data + range->name);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  }
  lua_setfield(L, -2, "ranges");
}

// file:describe()
static int method_describe(lua_State *L) {
  const CaptureFile *file = &self(L)->file;
  const SavedLaunch *launch = &file->launch;
  Texts *spellings = push_finally(L, free_texts, sizeof *spellings);
  *spellings = names_of_parameter_types(bytes_text(&file->symbol));
  lua_newtable(L);
  set_bytes(L, "identity", &file->header.launch.checksum, sizeof(Checksum));
  set_string(L, "symbol", bytes_text(&file->symbol));
  set_string(L, "device", bytes_text(&file->device));
  set_bytes(L, "cubin", file->cubin.data, file->cubin.size);
  set_shape(L, launch);
  set_arguments(L, file, spellings);
  set_ranges(L, file);
  set_integer(L, "hints", launch->hints);
  set_integer(L, "stack", (lua_Integer)launch->stack_limit);
  set_integer(L, "heap", (lua_Integer)launch->heap_limit);
  set_boolean(L, "lacks_surfaces", launch->lacks & LACKS_SURFACES);
  set_boolean(L, "lacks_textures", launch->lacks & LACKS_TEXTURES);
  return 1;
}

// Scripts get views alone, which they cannot free. The root goes into the file's list.
static Allocation *set_buffer(lua_State *L, const char *key, size_t bytes) {
  const Type *byte = type_named("unsigned char");
  lua_getiuservalue(L, 1, FILE_BUFFERS);
  Buffer *root = buffer_push_root(L, byte, bytes, 1);
  buffer_push_part(L, lua_gettop(L), byte, 0, bytes);
  lua_setfield(L, -4, key);
  lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  lua_pop(L, 1);
  return &root->allocation;
}

// file:attach(image) returns, for each range, buffers of its bytes as `placed` and as `expected`.
static int method_attach(lua_State *L) {
  OpenCapture *capture = self(L);
  Image *image = luaL_checkudata(L, 2, IMAGE_CLASS);
  luaL_argcheck(L, !capture->module && image->module.kernel_count == 1, 2, "cannot be attached");
  lua_settop(L, 2);
  lua_setiuservalue(L, 1, FILE_IMAGE);
  lua_newtable(L);
  lua_setiuservalue(L, 1, FILE_BUFFERS);
  check(L, capture_attach(capture, &image->module));
  lua_newtable(L);
  for (size_t i = 0; i < capture->range_count; i++) {
    const SavedRange *saved = capture->ranges[i].saved;
    lua_newtable(L);
    Allocation *placed = range_is_placed(saved) ? set_buffer(L, "placed", saved->bytes) : NULL;
    capture_give_allocations(&capture->ranges[i], placed, set_buffer(L, "expected", saved->bytes));
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static int method_reset(lua_State *L) {
  check(L, capture_reset(self(L)));
  return 0;
}

static int method_is_usable(lua_State *L) {
  lua_pushboolean(L, capture_is_usable(self(L)));
  return 1;
}

static int method_release(lua_State *L) {
  capture_release(self(L));
  return 0;
}

static int core_reset_captures(lua_State *L) {
  check(L, captures_reset_all(device_of(L)));
  return 0;
}

// core.mute_kernels(on), of an idle device, lasts as long as its worker.
static int core_mute_kernels(lua_State *L) {
  device_of(L)->worker.output.is_muted = lua_toboolean(L, 1);
  return 0;
}

// core.decode_value(type, bytes) returns the number or vector that they hold.
static int core_decode_value(lua_State *L) {
  const Type *type = check_element_type(L, 1, "the type");
  size_t size;
  const char *bytes = luaL_checklstring(L, 2, &size);
  luaL_argcheck(L, size == type->size, 2, "is not of the type's size");
  value_push(L, type, bytes, &(Conversion){0});
  return 1;
}

void open_capture(lua_State *L) {
  static const luaL_Reg methods[] = {{"describe", method_describe}, {"attach", method_attach},
                                     {"reset", method_reset},       {"is_usable", method_is_usable},
                                     {"release", method_release},   {NULL, NULL}};
  static const luaL_Reg functions[] = {{"open_capture", core_open_capture},
                                       {"reset_captures", core_reset_captures},
                                       {"mute_kernels", core_mute_kernels},
                                       {"decode_value", core_decode_value},
                                       {NULL, NULL}};
  define_class(L, FILE_CLASS, (luaL_Reg[]){{"__gc", method_release}, {NULL, NULL}}, methods);
  luaL_setfuncs(L, functions, 0);
}
