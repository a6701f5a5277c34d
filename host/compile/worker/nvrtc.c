#include "host/compile/worker/nvrtc.h"

#include "host/base/failure.h"
#include "host/base/generations.h"
#include "host/base/toolkit.h"
#include "host/compile/worker/heap_pages.h"
#include "host/compile/worker/opened_headers.h"
#include "host/compile/worker/unit.h"

#include <nvrtc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/resource.h>

// clang-format off
#define FUNCTIONS(X) \
  X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcCreateProgram) X(nvrtcDestroyProgram) \
  X(nvrtcCompileProgram) X(nvrtcAddNameExpression) X(nvrtcGetLoweredName) X(nvrtcGetProgramLogSize) \
  X(nvrtcGetProgramLog) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) X(nvrtcGetPTXSize) \
  X(nvrtcGetPTX) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs) X(nvrtcSetPCHHeapSize) \
  X(nvrtcGetPCHCreateStatus)
// clang-format on

static struct { FUNCTIONS(LIBRARY_FIELD) } api;

// As major * 100 + minor.
enum { CACHING_VERSION = 1209, NESTING_VERSION = 1300, MOST_ARCHS = 64 };
static int version;

static bool checked(nvrtcResult status) {
  return status == NVRTC_SUCCESS || fail(FAILURE_COMPILE, "NVRTC: %s", api.nvrtcGetErrorString(status));
}

// NVRTC opens its built-ins by name alone, which finds them only if they are loaded or on the loader's path.
static bool load_builtins(void) {
  char *path = toolkit_own_library(toolkit(), "libnvrtc-builtins");
  bool ok = !path || library_open(path, NULL, 0, NULL);
  free(path);
  return ok;
}

// A precompiled header is an image of this heap, and is valid only at the same address. The place is held
// from the start, which costs nothing, so that it does not depend on what a worker compiles first.
enum { HEAP_BYTES = 1 << 30 };
static void *heap_place = MAP_FAILED;

static void hold_heap_place(void) {
  struct rlimit space;
  if (!(personality(0xffffffff) & ADDR_NO_RANDOMIZE)) return;
  if (getrlimit(RLIMIT_AS, &space) != 0 || space.rlim_cur != RLIM_INFINITY) return;
  heap_place = mmap(NULL, HEAP_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

bool nvrtc_load(void) {
  static const char *const symbols[] = {FUNCTIONS(LIBRARY_SYMBOL)};
  int major, minor;
  if (version) return true;
  if (!toolkit() || !load_builtins() || !library_open(toolkit()->nvrtc, symbols, COUNT_OF(symbols), &api) ||
      !checked(api.nvrtcVersion(&major, &minor)))
    return false;
  version = major * 100 + minor;
  hold_heap_place();
  return true;
}

typedef struct {
  int count, numbers[MOST_ARCHS]; // in rising order
} Archs;

static bool list_archs(Archs *archs) {
  if (!nvrtc_load() || !checked(api.nvrtcGetNumSupportedArchs(&archs->count))) return false;
  if (archs->count > MOST_ARCHS) return fail(FAILURE_COMPILE, "NVRTC lists too many architectures");
  return checked(api.nvrtcGetSupportedArchs(archs->numbers));
}

static int nearest_among(const Archs *archs, int device) {
  int nearest = 0;
  for (int i = 0; i < archs->count; i++)
    if (architecture_runs(device, archs->numbers[i])) nearest = archs->numbers[i];
  return nearest;
}

int nvrtc_nearest_arch(int device) {
  Archs archs;
  return list_archs(&archs) ? nearest_among(&archs, device) : 0;
}

static bool supports(const char *arch) {
  Archs archs;
  int wanted = architecture_number(arch);
  if (!list_archs(&archs)) return false;
  if (nearest_among(&archs, wanted) == wanted) return true;
  ToolkitNeed need = {wanted, toolkit_need().driver};
  return fail(FAILURE_COMPILE, "NVRTC %d.%d cannot compile for %s; it knows some from sm_%d to sm_%d. %s",
              version / 100, version % 100, arch, archs.numbers[0], archs.numbers[archs.count - 1],
              wanted < archs.numbers[0] ? "Ask for a later one" : toolkit_remedy(need, false));
}

// None of these changes a type.
static bool clashes_with_debug(const char *flag) {
  return strstr(flag, "line-info") || strstr(flag, "lineinfo") || starts_with(flag, "-Xptxas");
}

// What a compile is run for.
typedef enum { FOR_CODE, FOR_TYPES, FOR_ERRORS } Purpose;

static bool asks_for_report(const char *flag) {
  return strcmp(flag, "-Xptxas=-v") == 0 || strcmp(flag, "-Xptxas=--verbose") == 0;
}

static bool suits(const char *flag, Purpose purpose) {
  if (purpose == FOR_TYPES) return !clashes_with_debug(flag);
  return purpose == FOR_CODE || !asks_for_report(flag);
}

static Texts options_for(const CompileJob *job, Purpose purpose) {
  Texts options = {0};
  texts_add(&options, "-arch=%s", job->arch);
  if (purpose == FOR_CODE) texts_add(&options, "-Xptxas=-v");
  if (purpose == FOR_TYPES) texts_add(&options, "-G");
  // Otherwise NVRTC starts the driver, and a hit in its own cache drops the report of ptxas.
  if (version >= CACHING_VERSION) texts_add(&options, "--no-cache");
  if (job->precompiled) texts_add(&options, "--use-pch=%s", job->precompiled);
  FOR_EACH(folder, job->include) {
    texts_add(&options, "-I%s", *folder);
  }
  FOR_EACH(folder, toolkit()->includes) {
    if (version >= NESTING_VERSION) texts_add(&options, "-I%s/cccl", *folder); // where most lookups end
    texts_add(&options, "-I%s", *folder);
  }
  FOR_EACH(flag, job->flags) {
    if (suits(*flag, purpose)) texts_add(&options, "%s", *flag);
  }
  return options;
}

static bool create(const CompileJob *job, void (*write)(const CompileJob *, Bytes *), nvrtcProgram *program) {
  NamedTexts headers = unit_stand_ins();
  unit_shield_toolkit(job, &headers);
  unit_add_opening(job, &headers);
  const char **names = must(calloc(2 * headers.count, sizeof *names));
  const char **texts = names + headers.count;
  for (size_t i = 0; i < headers.count; i++) {
    names[i] = headers.items[i].name;
    texts[i] = headers.items[i].text;
  }
  Bytes text = {0};
  write(job, &text);
  bool ok = checked(api.nvrtcCreateProgram(program, text.data, job->name, (int)headers.count, texts, names));
  bytes_free(&text);
  free(names);
  named_texts_free(&headers);
  return ok;
}

static bool name_instances(const CompileJob *job, nvrtcProgram program) {
  FOR_EACH(instance, job->instances) {
    if (!checked(api.nvrtcAddNameExpression(program, *instance))) return false;
  }
  return true;
}

static bool run(const CompileJob *job, Purpose purpose, nvrtcProgram program, CompileResult *result) {
  Texts options = options_for(job, purpose);
  opened_headers_begin(job->precompiled);
  nvrtcResult status =
      api.nvrtcCompileProgram(program, (int)options.count, (const char *const *)options.items);
  opened_headers_end(result);
  texts_free(&options);
  return checked(status);
}

static bool fetch(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                  nvrtcResult (*get)(nvrtcProgram, char *), Bytes *into) {
  size_t size;
  return checked(get_size(program, &size)) && (!size || checked(get(program, bytes_extend(into, size))));
}

// NVRTC counts the NUL.
static bool fetch_text(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                       nvrtcResult (*get)(nvrtcProgram, char *), Bytes *into) {
  bool ok = fetch(program, get_size, get, into);
  into->size = ok ? strlen(bytes_text(into)) : 0;
  return ok;
}

// For an old card NVRTC 12 begins with a warning that no option turns off, and that the user cannot heed.
static bool fetch_log(nvrtcProgram program, Bytes *log) {
  if (!fetch_text(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog, log)) return false;
  if (starts_with(bytes_text(log), "nvrtc: warning: Architectures prior to")) bytes_drop_line(log);
  return true;
}

static bool lower_instances(const CompileJob *job, nvrtcProgram program, CompileResult *result) {
  FOR_EACH(instance, job->instances) {
    const char *symbol;
    if (!checked(api.nvrtcGetLoweredName(program, *instance, &symbol))) return false;
    named_texts_add(&result->instances, *instance, symbol);
  }
  return true;
}

static bool build(const CompileJob *job, Purpose purpose, nvrtcProgram program, CompileResult *result) {
  if (!name_instances(job, program)) return false;
  bool compiled = run(job, purpose, program, result);
  if (!fetch_log(program, &result->log)) return false;
  if (!compiled) return false;
  if (!fetch(program, api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN, &result->image)) return false;
  if (!fetch_text(program, api.nvrtcGetPTXSize, api.nvrtcGetPTX, &result->ptx)) return false;
  if (!lower_instances(job, program, result)) return false;
  return result->image.size || fail(FAILURE_COMPILE, "these flags give no machine code");
}

static bool compile(const CompileJob *job, Purpose purpose, CompileResult *result) {
  nvrtcProgram program = NULL;
  if (!supports(job->arch) || !create(job, unit_text, &program)) return false;
  return AND_CLEAN_UP(build(job, purpose, program, result), checked(api.nvrtcDestroyProgram(&program)));
}

// When ptxas reports and also fails, NVRTC keeps the report and loses the reason.
static void recover_errors(const CompileJob *job, CompileResult *result) {
  CompileResult plain = {0};
  if (!compile(job, FOR_ERRORS, &plain)) {
    bytes_clear(&result->log);
    bytes_printf(&result->log, "%s", bytes_text(&plain.log));
  }
  result_free(&plain);
}

bool nvrtc_compile(const CompileJob *job, bool debug, CompileResult *result) {
  bool ok = compile(job, debug ? FOR_TYPES : FOR_CODE, result);
  if (!ok && strstr(bytes_text(&result->log), "ptxas info")) recover_errors(job, result);
  if (!ok && !strstr(bytes_text(&result->log), "error")) bytes_printf(&result->log, "%s", failure()->message);
  result->compiler_version = text_printf("%d.%d", version / 100, version % 100);
  return ok;
}

char *nvrtc_prepare_precompiling(void) {
  static bool has_heap;
  if (!nvrtc_load() || heap_place == MAP_FAILED) return NULL;
  if (!has_heap) {
    has_heap = munmap(heap_place, HEAP_BYTES) == 0 && checked(api.nvrtcSetPCHHeapSize(HEAP_BYTES));
    if (has_heap)
      heap_pages_take_over(heap_place, HEAP_BYTES);
    else
      heap_place = MAP_FAILED;
  }
  // NVRTC checks the heap's address, but not its own.
  return has_heap ? text_printf("%p %p %p", heap_place, (void *)api.nvrtcVersion, (void *)munmap) : NULL;
}

#define MISSING_HEADER "culua-ends-here"

// The file is written before the text goes on. An error then spares those who wait the rest of the compile.
static void write_opening(const CompileJob *job, Bytes *text) {
  unit_precompiled_text(job, text);
  bytes_printf(text, "#include <" MISSING_HEADER ">\n");
}

static bool write_precompiled(const CompileJob *job, Purpose purpose, nvrtcProgram program,
                              CompileResult *result) {
  if (run(job, purpose, program, result) || !fetch_log(program, &result->log)) return false;
  const char *log = bytes_text(&result->log);
  if (!strstr(log, MISSING_HEADER) || strstr(log, "): error")) return false;
  return checked(api.nvrtcGetPCHCreateStatus(program));
}

bool nvrtc_precompile(const CompileJob *job, bool debug, const char *path, CompileResult *result) {
  nvrtcProgram program = NULL;
  if (!create(job, write_opening, &program)) return false;
  CompileJob creating = job_copy(job);
  texts_add(&creating.flags, "--create-pch=%s", path);
  bool written = write_precompiled(&creating, debug ? FOR_TYPES : FOR_CODE, program, result);
  job_free(&creating);
  return checked(api.nvrtcDestroyProgram(&program)) && written;
}
