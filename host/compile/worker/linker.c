#include "host/compile/worker/linker.h"

#include "host/base/failure.h"
#include "host/base/toolkit.h"
#include "host/compile/worker/nvcc.h"
#include "host/compile/worker/tool.h"

#include <ctype.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DRIVER "libcuda.so.1"

static void add_folder(Texts *command, const char *folder) {
  texts_add(command, "-L%s", folder);
  texts_add(command, "-Xlinker");
  texts_add(command, "-rpath=%s", folder);
}

// It must match the header that nvcc has read.
static char *find_library(const char *file) {
  const Toolkit *own = toolkit_of_nvcc(), *other;
  char *path = toolkit_own_library(own, file);
  for (size_t at = 0; !path && (other = toolkit_next_of_kin(own, &at));)
    path = toolkit_own_library(other, file);
  return path;
}

// By its path, since a toolkit from wheels has libcublas.so.13 and no libcublas.so. False if there is none.
static bool add_toolkit_library(Texts *command, const char *name) {
  char *file = text_printf("lib%s", name), *path = find_library(file);
  free(file);
  if (!path) return false;
  texts_add(command, "%s", path);
  add_folder(command, dirname(path));
  free(path);
  return true;
}

static void add_link_flag(Texts *command, const char *flag) {
  // The runtime is always the static one, and the driver is added if it is used.
  if (strcmp(flag, "-lcuda") == 0 || starts_with(flag, "-lcudart")) return;
  if (starts_with(flag, "-L"))
    add_folder(command, flag + 2);
  else if (!starts_with(flag, "-l") || !add_toolkit_library(command, flag + 2))
    texts_add(command, "%s", flag);
}

// The runtime must be that of the nvcc which compiled the calls to it.
static void add_runtime(Texts *command) {
  FOR_EACH(folder, toolkit_of_nvcc()->libraries) texts_add(command, "-L%s", *folder);
  static const char *const names[] = {"cudadevrt", "cudart_static", "rt", "pthread", "dl"};
  for (size_t i = 0; i < COUNT_OF(names); i++) texts_add(command, "-l%s", names[i]);
}

Texts linker_command(const CompileJob *job, const char *output) {
  // clang-format off
  static const char *const fixed[] = {
      "c++", NVCC_OBJECT, "-Wl,--as-needed,--no-demangle,--warn-unresolved-symbols,--disable-new-dtags"};
  static const char *const offered[] = {
      "cublas", "cublasLt", "cufft", "curand", "cusparse", "cusolver", "cudnn", "nccl", "nvrtc", "nvJitLink"};
  // clang-format on
  Texts command = {0};
  for (size_t i = 0; i < COUNT_OF(fixed); i++) texts_add(&command, "%s", fixed[i]);
  texts_add(&command, "-o%s", output);
  if (access(NVCC_LINKED_OBJECT, F_OK) == 0) texts_add(&command, NVCC_LINKED_OBJECT);
  FOR_EACH(flag, job->host_flags) texts_add(&command, "%s", *flag);
  FOR_EACH(flag, job->link_flags) add_link_flag(&command, *flag);
  for (size_t i = 0; i < COUNT_OF(offered); i++) add_toolkit_library(&command, offered[i]);
  add_runtime(&command);
  return command;
}

json_t *linker_undefined(const char *log) {
  static const char label[] = "undefined reference to `";
  json_t *symbols = must(json_object());
  for (const char *at = log; (at = strstr(at, label));) {
    at += strlen(label);
    char *symbol = must(strndup(at, strcspn(at, "'")));
    json_object_set_new_nocheck(symbols, symbol, json_true());
    free(symbol);
  }
  return symbols;
}

// cuMemAlloc_v2 is declared as cuMemAlloc.
static bool is_the_drivers(const char *symbol, const Bytes *header) {
  if (!starts_with(symbol, "cu") || !isupper((unsigned char)symbol[2])) return false;
  char *declaration = text_printf("CUDAAPI %.*s", (int)strcspn(symbol, "_"), symbol);
  bool is_declared = strstr(bytes_text(header), declaration);
  free(declaration);
  return is_declared;
}

// Moves the driver's functions from the set to C source that defines them.
static Bytes take_driver_symbols(json_t *undefined) {
  Bytes header = {0}, source = {0};
  char *path = text_printf("%s/cuda.h", toolkit()->include);
  if (bytes_append_file(&header, path)) {
    const char *symbol;
    json_t *unused;
    void *next;
    json_object_foreach_safe(undefined, next, symbol, unused) {
      if (!is_the_drivers(symbol, &header)) continue;
      bytes_printf(&source, "void %s(void) {}\n", symbol);
      json_object_del(undefined, symbol);
    }
  }
  free(path);
  bytes_free(&header);
  return source;
}

// The machine that compiles may have no driver, so a library of empty functions stands for it.
bool linker_add_driver(Texts *command, json_t *undefined, Bytes *log) {
  Bytes source = take_driver_symbols(undefined);
  if (!source.size) return true;
  bool is_written = tool_write("driver.c", source.data);
  bytes_free(&source);
  char *words[] = {"c++", "-shared", "-nostdlib", "-xc", "driver.c", "-o", DRIVER, ("-Wl,-soname=" DRIVER)};
  texts_add(command, DRIVER);
  return is_written && tool_run(&(Texts){words, COUNT_OF(words)}, log);
}
