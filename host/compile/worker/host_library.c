#include "host/compile/worker/host_library.h"

#include "host/base/toolkit.h"
#include "host/compile/names.h"
#include "host/compile/worker/host_functions.h"
#include "host/compile/worker/nvcc.h"
#include "host/compile/worker/object_needs.h"
#include "host/compile/worker/tool.h"

#include <ctype.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY "unit.so"
#define DRIVER "libcuda.so.1"
#define LACK                                                                                                 \
  "needs %s, which the source declares and nothing defines; include the file that defines it, or name its "  \
  "library in `flags` with -l and -L"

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

static Texts link_command(const CompileJob *job) {
  // clang-format off
  static const char *const fixed[] = {
      "c++", "-shared", "-o", LIBRARY, NVCC_OBJECT,
      "-Wl,--as-needed,-Bsymbolic,--exclude-libs=ALL,--no-demangle,--warn-unresolved-symbols,--disable-new-dtags"};
  static const char *const offered[] = {
      "cublas", "cublasLt", "cufft", "curand", "cusparse", "cusolver", "cudnn", "nccl", "nvrtc", "nvJitLink"};
  // clang-format on
  Texts command = {0};
  for (size_t i = 0; i < COUNT_OF(fixed); i++) texts_add(&command, "%s", fixed[i]);
  if (access(NVCC_LINKED_OBJECT, F_OK) == 0) texts_add(&command, NVCC_LINKED_OBJECT);
  FOR_EACH(flag, job->host_flags) texts_add(&command, "%s", *flag);
  FOR_EACH(flag, job->link_flags) add_link_flag(&command, *flag);
  for (size_t i = 0; i < COUNT_OF(offered); i++) add_toolkit_library(&command, offered[i]);
  add_runtime(&command);
  return command;
}

static json_t *undefined_in(const char *log) {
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

// Leaves in the set what is really missing. False if the driver is not used.
static bool drop_driver_symbols(json_t *undefined) {
  Bytes header = {0};
  char *path = text_printf("%s/cuda.h", toolkit()->include);
  size_t before = json_object_size(undefined);
  if (bytes_append_file(&header, path)) {
    const char *symbol;
    json_t *unused;
    void *next;
    json_object_foreach_safe(undefined, next, symbol, unused) {
      if (is_the_drivers(symbol, &header)) json_object_del(undefined, symbol);
    }
  }
  free(path);
  bytes_free(&header);
  return json_object_size(undefined) < before;
}

// The machine that compiles may have no driver, so an empty library of that name stands for it.
static bool add_driver(Texts *command, Bytes *log) {
  char *words[] = {"c++",       "-shared", "-nostdlib", "-xc++",
                   "/dev/null", "-o",      DRIVER,      ("-Wl,-soname=" DRIVER)};
  texts_add(command, "-Wl,--no-as-needed," DRIVER ",--as-needed");
  return tool_run(&(Texts){words, COUNT_OF(words)}, log);
}

// A file of a larger program lacks what the others define. The functions that do not need it can still be
// called, so it gets a place for the loader's sake.
static bool link_again(Texts *command, json_t *missing, Bytes *log) {
  if (drop_driver_symbols(missing) && !add_driver(command, log)) return false;
  const char *symbol;
  json_t *unused;
  json_object_foreach(missing, symbol, unused) texts_add(command, "-Wl,--defsym=%s=culua_unit", symbol);
  return tool_run(command, log);
}

// Gives the set of symbols that are missing, or NULL.
static json_t *link_objects(const CompileJob *job, Bytes *log) {
  Texts command = link_command(job);
  texts_add(&command, "-Wl,--no-undefined");
  json_t *missing = tool_run(&command, log) ? undefined_in(bytes_text(log)) : NULL;
  if (json_object_size(missing)) {
    bytes_clear(log);
    free(command.items[--command.count]);
    if (!link_again(&command, missing, log)) {
      json_decref(missing);
      missing = NULL;
    }
  }
  texts_free(&command);
  return missing;
}

static char *describe_lack(const json_t *needs, const char *symbol) {
  const char *lacking = json_string_value(json_object_get(needs, symbol));
  if (!lacking) return NULL;
  char *name = names_as_written(lacking), *text = text_printf("it " LACK, name);
  free(name);
  return text;
}

static bool refuse_the_needy(const json_t *missing, CompileResult *result) {
  if (!json_object_size(missing)) return true;
  json_t *needs = object_needs(NVCC_OBJECT, missing);
  if (!needs) return false;
  FOR_EACH(function, result->host_functions) {
    if (!function->refusal) function->refusal = describe_lack(needs, function->symbol);
  }
  char *lack = describe_lack(needs, ON_LOADING);
  json_decref(needs);
  if (lack)
    failure_set(FAILURE_COMPILE, "a global variable of the host code cannot be initialised: %s", lack);
  free(lack);
  return !lack;
}

static bool link_and_describe(const CompileJob *job, CompileResult *result) {
  Bytes log = {0};
  json_t *missing = link_objects(job, &log);
  if (!missing && log.size) failure_set(FAILURE_COMPILE, "the host code does not link:\n%s", log.data);
  bytes_free(&log);
  if (!missing) return false;
  bool ok = (bytes_append_file(&result->image, LIBRARY) || fail_errno(LIBRARY)) &&
            host_functions_list(job, result) && refuse_the_needy(missing, result);
  json_decref(missing);
  return ok;
}

bool host_library_link(const CompileJob *job, CompileResult *result) {
  if (link_and_describe(job, result)) return true;
  bytes_clear(&result->log);
  bytes_printf(&result->log, "%s", failure()->message);
  return false;
}
