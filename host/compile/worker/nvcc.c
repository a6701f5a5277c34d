#include "host/compile/worker/nvcc.h"

#include "host/base/toolkit.h"
#include "host/compile/worker/foreign.h"
#include "host/compile/worker/nvcc_unit.h"
#include "host/compile/worker/opened_headers.h"
#include "host/compile/worker/tool.h"

#include <stdlib.h>
#include <string.h>

// nvcc names static and unnamed things after its input's path, and the job's folder differs each time.
// So the input is this, with the unit included before it, and the files that nvcc keeps are called null.*.
#define INPUT "/dev/null"

typedef struct {
  const CompileJob *job;
  const char *program;
  bool debug, relocatable;
} Run;

static bool starts_with_any(const char *text, const char *const *prefixes, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (starts_with(text, prefixes[i])) return true;
  return false;
}

static bool asks_for_relocation(const char *flag) {
  static const char *const names[] = {"rdc=true", "relocatable-device-code=true", "dc", "device-c"};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (strcmp(flag + strspn(flag, "-"), names[i]) == 0) return true;
  return false;
}

bool nvcc_is_relocatable(const CompileJob *job) {
  FOR_EACH(flag, job->flags) {
    if (asks_for_relocation(*flag)) return true;
  }
  return false;
}

static bool suits(const char *flag, const Run *run) {
  static const char *const for_nvrtc[] = {
      "default-device", "device-as-default", "device-int128", "device-float128",
      "builtin-",       "minimal",           "no-cache",      "pch"};
  static const char *const for_code[] = {"Xptxas", "lineinfo", "generate-line-info", "maxrregcount", "dopt"};
  const char *name = flag + strspn(flag, "-");
  if (asks_for_relocation(flag) || starts_with_any(name, for_nvrtc, COUNT_OF(for_nvrtc))) return false;
  return !run->debug || !starts_with_any(name, for_code, COUNT_OF(for_code));
}

static Texts begin_command(const Run *run) {
  Texts command = {0};
  const char *arch = run->job->arch;
  texts_add(&command, "%s", run->program);
  texts_add(&command, "-gencode=arch=compute_%s,code=%s", arch + strcspn(arch, "0123456789"),
            run->job->machine);
  texts_add(&command, "-Wno-deprecated-gpu-targets");
  texts_add(&command, "-allow-unsupported-compiler");
  texts_add(&command, "-Xcompiler=@" NVCC_HOST_OPTIONS);
  return command;
}

// Takes the command.
static bool finish_command(Texts *command, Bytes *log) {
  bool ok = tool_run(command, log);
  texts_free(command);
  return ok;
}

static bool translate_unit(const Run *run, Bytes *log) {
  // The last two are how NVRTC always works.
  static const char *const fixed[] = {"-x=cu",
                                      INPUT,
                                      ("-include=" NVCC_UNIT),
                                      "-keep",
                                      "-frandom-seed=1",
                                      "-extended-lambda",
                                      "-expt-relaxed-constexpr"};
  Texts command = begin_command(run);
  for (size_t i = 0; i < COUNT_OF(fixed); i++) texts_add(&command, "%s", fixed[i]);
  texts_add(&command, run->job->library ? "-c" : "-cubin");
  texts_add(&command, "-o=%s", run->job->library ? NVCC_OBJECT : "unit.cubin");
  texts_add(&command, run->debug ? "-G" : "-Xptxas=-v");
  if (run->relocatable) texts_add(&command, "-rdc=true");
  FOR_EACH(flag, run->job->flags) {
    if (suits(*flag, run)) texts_add(&command, "%s", *flag);
  }
  return finish_command(&command, log);
}

// With cudadevrt, which nvcc adds.
static bool link_device_code(const Run *run, Bytes *log) {
  Texts command = begin_command(run);
  texts_add(&command, "-dlink");
  FOR_EACH(folder, toolkit_of_nvcc()->libraries) texts_add(&command, "-L%s", *folder); // wheels have no lib64
  if (!run->job->library) texts_add(&command, "-cubin");
  texts_add(&command, run->job->library ? NVCC_OBJECT : "unit.cubin");
  texts_add(&command, "-o=%s", run->job->library ? NVCC_LINKED_OBJECT : "linked.cubin");
  return finish_command(&command, log);
}

// A kernel launches another, or calls the runtime.
static bool needs_device_runtime(const char *log) {
  return strstr(log, "separate compilation mode") || strstr(log, "Unresolved extern function 'cuda") ||
         strstr(log, "Unresolved extern function '__cuda");
}

static bool read_output(const char *path, Bytes *into) {
  if (bytes_append_file(into, path)) return true;
  return fail(FAILURE_COMPILE, "these flags give no machine code");
}

static bool build(Run *run, CompileResult *result) {
  if (!translate_unit(run, &result->log)) {
    if (run->relocatable || !needs_device_runtime(bytes_text(&result->log))) return false;
    run->relocatable = true;
    bytes_clear(&result->log);
    return build(run, result);
  }
  bool links = run->relocatable && !run->debug;
  if (links && !link_device_code(run, &result->log)) return false;
  if (!read_output("null.ptx", &result->ptx)) return false;
  return run->job->library || read_output(links ? "linked.cubin" : "unit.cubin", &result->image);
}

// The preprocessor marks where it enters a file: # 1 "path" 1, and then 3 if it is a system header.
static void note_header(const char *mark, json_t *system) {
  Bytes path = {0};
  const char *at = mark;
  for (; *at && *at != '"'; at++) {
    at += *at == '\\';
    bytes_append(&path, at, 1);
  }
  if (*bytes_text(&path) == '/' && starts_with(at, "\" 1")) {
    opened_headers_add(path.data);
    bool is_nvccs = strstr(bytes_text(&path), "/bin/../") != NULL;
    if (is_nvccs || starts_with(at, "\" 1 3")) json_object_set_new_nocheck(system, path.data, json_true());
  }
  bytes_free(&path);
}

static bool note_headers(const char *preprocessed, json_t *system) {
  static const char mark[] = "\n# 1 \"";
  Bytes text = {0};
  bool ok = read_output(preprocessed, &text);
  for (const char *at = bytes_text(&text); (at = strstr(at, mark));) note_header(at += strlen(mark), system);
  bytes_free(&text);
  return ok;
}

static bool build_and_list_headers(Run *run, CompileResult *result) {
  json_t *system = must(json_object());
  opened_headers_begin(NULL);
  bool ok = build(run, result) && note_headers("null.cpp1.ii", system);
  if (ok && run->job->library) ok = note_headers("null.cpp4.ii", system); // the host's pass
  opened_headers_end(result);
  const Toolkit *own = toolkit_of_nvcc();
  FOR_EACH(header, result->headers) {
    header->is_system = json_object_get(system, header->path) || toolkit_has_header(own, header->path);
  }
  json_decref(system);
  return ok;
}

static char *version_in(const Bytes *ptx) {
  static const char label[] = "Cuda compilation tools, release ";
  const char *at = strstr(bytes_text(ptx), label);
  at = at ? at + strlen(label) : "0.0";
  return must(strndup(at, strspn(at, "0123456789.")));
}

static bool compile(Run *run, CompileResult *result) {
  if (!run->program) return fail(FAILURE_COMPILE, "nvcc was not found; `culua doctor` says how to get it");
  if (strcmp(run->job->folder, "/") == 0)
    return fail(FAILURE_COMPILE, "nvcc needs a temporary folder; set TMPDIR to a writable one");
  return nvcc_unit_write(run->job) && build_and_list_headers(run, result);
}

bool nvcc_compile(const CompileJob *job, bool debug, CompileResult *result) {
  char *program = toolkit_program("nvcc");
  Run run = {job, program, debug, nvcc_is_relocatable(job)};
  bool ok = compile(&run, result);
  free(program);
  const char *log = bytes_text(&result->log);
  if (!ok && !strstr(log, "error") && !strstr(log, "fatal"))
    bytes_printf(&result->log, "%s", failure()->message);
  result->compiler_version = version_in(&result->ptx);
  return ok;
}

void nvcc_sort_out(const CompileJob *job, CompileResult *result) {
  nvcc_unit_find_instances(job, result);
  foreign_drop_kernels(result);
}
