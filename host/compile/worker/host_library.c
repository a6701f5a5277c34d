#include "host/compile/worker/host_library.h"

#include "host/base/failure.h"
#include "host/compile/names.h"
#include "host/compile/worker/host_functions.h"
#include "host/compile/worker/linker.h"
#include "host/compile/worker/nvcc.h"
#include "host/compile/worker/object_needs.h"
#include "host/compile/worker/tool.h"

#include <stdlib.h>
#include <string.h>

#define LIBRARY "unit.so"
#define LACK                                                                                                 \
  "needs %s, which the source declares and nothing defines; include the file that defines it, or name its "  \
  "library in `flags` with -l and -L"

// A file of a larger program lacks what the others define. The functions that do not need it can still be
// called, so it gets a place for the loader's sake.
static bool link_again(Texts *command, json_t *missing, Bytes *log) {
  if (!linker_add_driver(command, missing, log)) return false;
  const char *symbol;
  json_t *unused;
  json_object_foreach(missing, symbol, unused) texts_add(command, "-Wl,--defsym=%s=culua_unit", symbol);
  return tool_run(command, log);
}

// Gives the set of symbols that are missing, or NULL.
static json_t *link_objects(const CompileJob *job, Bytes *log) {
  Texts command = linker_command(job, LIBRARY);
  texts_add(&command, "-shared");
  texts_add(&command, "-Wl,-Bsymbolic,--exclude-libs=ALL");
  texts_add(&command, "-Wl,--no-undefined");
  json_t *missing = tool_run(&command, log) ? linker_undefined(bytes_text(log)) : NULL;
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
