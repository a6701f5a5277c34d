#include "host/compile/worker/host_program.h"

#include "host/base/failure.h"
#include "host/compile/names.h"
#include "host/compile/worker/linker.h"
#include "host/compile/worker/nvcc.h"
#include "host/compile/worker/tool.h"

#include <stdlib.h>

#define PROGRAM "unit"

static bool refuse_missing(json_t *missing) {
  if (json_object_get(missing, "main"))
    return fail(FAILURE_COMPILE,
                "the source has no main, so it is no program; launch its kernels from a script, "
                "or look at them with `culua compile`");
  char *name = names_as_written(json_object_iter_key(json_object_iter(missing)));
  failure_set(FAILURE_COMPILE,
              "the program needs %s, which nothing defines; name its library with --flag=-lNAME, or build a "
              "program of several files yourself and profile that",
              name);
  free(name);
  return false;
}

static bool run_linker(const Texts *command, Bytes *log) {
  bytes_clear(log);
  return tool_run(command, log) ||
         fail(FAILURE_COMPILE, "the program does not link:\n%s", log->size ? log->data : failure()->message);
}

static bool supply(Texts *command, json_t *missing, Bytes *log) {
  if (!json_object_size(missing)) return true;
  if (!linker_add_driver(command, missing, log)) return false;
  return json_object_size(missing) ? refuse_missing(missing) : run_linker(command, log);
}

static bool link_program(const CompileJob *job, Bytes *image) {
  Texts command = linker_command(job, PROGRAM);
  Bytes log = {0};
  json_t *missing = run_linker(&command, &log) ? linker_undefined(bytes_text(&log)) : NULL;
  bool is_linked = missing && supply(&command, missing, &log);
  json_decref(missing);
  bytes_free(&log);
  texts_free(&command);
  return is_linked && (bytes_append_file(image, PROGRAM) || fail_errno(PROGRAM));
}

bool host_program_build(const CompileJob *job, CompileResult *result) {
  if (!nvcc_compile(job, false, result)) return false;
  bytes_free(&result->ptx);
  if (link_program(job, &result->image)) return true;
  bytes_clear(&result->log);
  bytes_printf(&result->log, "%s", failure()->message);
  return false;
}
