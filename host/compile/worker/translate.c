#include "host/compile/worker/translate.h"

#include "host/base/embedded.h"
#include "host/base/failure.h"
#include "host/base/toolkit.h"
#include "host/compile/names.h"
#include "host/compile/worker/launch_syntax.h"
#include "host/compile/worker/nvcc_unit.h"
#include "host/compile/worker/source_folder.h"
#include "host/compile/worker/tool.h"
#include "host/compile/worker/unit.h"
#include "host/types/number.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define CPU_UNIT UNIT_FOLDER "/culua-unit.cpp"
#define NEEDS_GPU "this kernel needs a GPU: "

// What nvcc took may have host code. It is compiled with the system's headers, and the linker drops it.
static bool has_host_code(const CompileJob *job) { return strcmp(job->compiler, "nvcc") == 0; }

static NamedTexts stand_ins(const CompileJob *job) {
  NamedTexts headers = {0};
  if (has_host_code(job)) {
    named_texts_set(&headers, "assert.h", ""); // culua_device.hpp has it
    return headers;
  }
  headers = unit_stand_ins();
  char *constants = text_printf("#include \"%s/math_constants.h\"\n", toolkit()->include);
  named_texts_set(&headers, "math_constants.h", constants);
  free(constants);
  return headers;
}

static bool write_headers(const CompileJob *job) {
  NamedTexts headers = stand_ins(job);
  named_texts_set(&headers, "cpu_abi.h", embedded_find("host/types/cpu_abi.h")->text);
  unit_add_embedded("kernels/cpu/", &headers);
  bool written = true;
  for (size_t i = 0; written && i < headers.count; i++)
    written = tool_write(headers.items[i].name, headers.items[i].text);
  named_texts_free(&headers);
  return written;
}

static bool is_overloaded(const CompiledEntry *entry, const CompileResult *result) {
  FOR_EACH(other, result->entries) {
    if (other != entry && strcmp(other->name, entry->name) == 0) return true;
  }
  return false;
}

// Overloads are told apart by their parameters, which the symbol of an `extern "C"` one does not give.
static void add_address(const CompiledEntry *entry, const CompileResult *result, Bytes *text) {
  bool is_mangled = strcmp(entry->symbol, entry->name) != 0;
  if (is_mangled && is_overloaded(entry, result)) {
    Texts types = names_of_parameter_types(entry->symbol);
    bytes_printf(text, "(void (*)(");
    for (size_t i = 0; i < types.count; i++) bytes_printf(text, "%s%s", i ? "," : "", types.items[i]);
    bytes_printf(text, "))");
    texts_free(&types);
  }
  bytes_printf(text, "&%s", entry->name);
}

static bool is_static_local(const CompiledGlobal *global) { return starts_with(global->symbol, "_ZZ"); }

static bool has_static_locals(const CompileResult *result) {
  FOR_EACH(global, result->globals) {
    if (is_static_local(global)) return true;
  }
  return false;
}

// g++ has a name of its own for the unnamed namespace.
static void add_dynamic_shared(const char *symbol, Bytes *text) {
  const char *unnamed = strstr(symbol, "_GLOBAL__N_"), *length = unnamed;
  if (!unnamed) {
    bytes_printf(text, "CULUA_DYNAMIC_SHARED(\"%s\")\n", symbol);
    return;
  }
  while (isdigit((unsigned char)length[-1])) length--;
  size_t skipped = strnlen(unnamed, strtoul(length, NULL, 10));
  bytes_printf(text, "CULUA_DYNAMIC_SHARED(\"%.*s12_GLOBAL__N_1%s\")\n", (int)(length - symbol), symbol,
               unnamed + skipped);
}

// The watcher tells threads apart by their fibers, so it needs them even where threads never wait.
static void add_exports(const CompileResult *result, bool is_watched, Bytes *text) {
  bytes_printf(text, "#line 1 \"<exports>\"\n");
  FOR_EACH(symbol, result->dynamic_shared) add_dynamic_shared(*symbol, text);
  bytes_printf(text, "static CpuExport __culua_exports[] = {\n");
  // Its size is no constant, so it is filled in on connecting: a module with host code runs no constructors.
  if (has_static_locals(result)) bytes_printf(text, "  {},\n");
  FOR_EACH(entry, result->entries) {
    bytes_printf(text, "  __culua::kernel<");
    add_address(entry, result, text);
    bytes_printf(text, ", %d>(\"%s\", %d),\n", is_watched || entry->synchronizes, entry->symbol,
                 result->dynamic_shared.count > 0);
  }
  FOR_EACH(global, result->globals) {
    const char *symbol = global->symbol, *name = global->name;
    bool has_name = !is_static_local(global) && !starts_with(symbol, "_ZT") && !starts_with(name, "__");
    if (has_name) bytes_printf(text, "  __culua::variable(\"%s\", %s),\n", symbol, name);
  }
  bytes_printf(text, "  {}};\nCULUA_CONNECT((%s__culua_exports))\n",
               has_static_locals(result) ? "*__culua_exports = __culua::static_locals(), " : "");
}

static bool refuse_lockstep(const CompileResult *result) {
  FOR_EACH(entry, result->entries) {
    if (entry->lockstep)
      return fail(FAILURE_COMPILE,
                  NEEDS_GPU
                  "%s passes values through volatile shared memory with no barrier, which counts on a "
                  "warp running in lockstep; put __syncwarp() between the steps",
                  entry->name);
  }
  return true;
}

static bool explain(const char *log) {
  if (strstr(log, "tsan-distinguish-volatile"))
    return fail(FAILURE_COMPILE, "--sanitize on the CPU device needs g++ 11 or later as `c++` on the PATH");
  const char *error = strstr(log, "error: "), *missing = strstr(log, ": No such file");
  if (error && missing > error)
    return fail(FAILURE_COMPILE, NEEDS_GPU "the CPU device has no <%.*s>", (int)(missing - error - 7),
                error + 7);
  if (strstr(log, "asm") || strstr(log, "Assembler"))
    return fail(FAILURE_COMPILE, NEEDS_GPU "the CPU device cannot run inline PTX");
  const char *line = strstr(log, "undefined reference");
  if (!line) line = error ? error : log;
  while (line > log && line[-1] != '\n') line--;
  return fail(FAILURE_COMPILE, NEEDS_GPU "it uses something that the CPU device lacks:\n%.*s",
              (int)strcspn(line, "\n"), line);
}

static void add_words(Texts *command, const char *words) {
  for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] == ' '))
    texts_add(command, "%.*s", (int)length, words);
}

static void add_folders(const CompileJob *job, Texts *command) {
  FOR_EACH(folder, job->include) texts_add(command, "-I%s", *folder);
  add_words(command, "-isystem .");
  if (!has_host_code(job)) return;
  texts_add(command, "-I" NVCC_SHIELDS);
  FOR_EACH(folder, toolkit()->includes) texts_add(command, "-idirafter%s", *folder);
}

// All but the input and the output.
static Texts compiler_command(const CompileJob *job, const CompileResult *result) {
  Texts command = {0};
  add_words(&command,
            "c++ -std=c++17 -O2 -march=native -shared -fPIC -pipe -w -fno-strict-aliasing -fno-math-errno "
            "-fno-gnu-unique -fno-extern-tls-init -fno-threadsafe-statics -fvisibility=hidden "
            "-ffp-contract=fast -fpermissive -fsanitize=float-cast-overflow,shift-exponent "
            "-fno-sanitize-recover=all -Wfatal-errors -Wl,--no-undefined,-z,separate-code -nodefaultlibs");
  add_words(&command, "-fno-builtin-printf"); // puts would get past printing.c on an old glibc
#ifdef __aarch64__
  add_words(&command, "-fsanitize=integer-divide-by-zero"); // which traps on x86, and here gives 0
#endif
  if (has_host_code(job))
    add_words(&command, "-U_FORTIFY_SOURCE -ffunction-sections -fdata-sections "
                        "-Wl,--gc-sections,-T,host_code.ld,--version-script=exports.ld");
  else
    add_words(&command, "-nostdinc -fno-exceptions -fno-rtti");
  add_folders(job, &command);
  FOR_EACH(flag, job->flags) {
    if (strstr(*flag, "std=c++20")) add_words(&command, "-std=c++20");
  }
  if (has_static_locals(result)) add_words(&command, "-fdata-sections -Wl,-T,static_locals.ld");
  // The optimiser cannot be told that two `extern __shared__` arrays are the same memory.
  FOR_EACH(entry, result->entries) {
    if (entry->dynamic_arrays > 1) add_words(&command, "-O0");
  }
  // Optimised only so far as to inline: every access must stay where the source has it.
  if (job->watch)
    add_words(&command, "-DCULUA_WATCHED -g -Og -fno-tree-fre -fno-tree-dse -fsanitize=thread "
                        "--param=tsan-distinguish-volatile=1 --param=tsan-instrument-func-entry-exit=0");
  return command;
}

static bool run_compiler(const CompileJob *job, const CompileResult *result, const char *last_words) {
  Texts quoted = {0};
  if (!source_folder_prepare_search(job, &quoted)) {
    texts_free(&quoted);
    return false;
  }
  Texts command = compiler_command(job, result);
  FOR_EACH(folder, quoted) texts_add(&command, "-iquote%s", *folder);
  texts_free(&quoted);
  add_words(&command, last_words);
  Bytes log = {0};
  bool ok = tool_run(&command, &log);
  if (!ok && log.size) explain(log.data);
  if (!ok && !log.size)
    failure_set(FAILURE_COMPILE, "the CPU device needs g++ as `c++` on the PATH: %s", failure()->message);
  bytes_free(&log);
  texts_free(&command);
  return ok;
}

// Launches may come from macros and headers, so they are taken out after the preprocessor.
static bool build_with_host_code(const CompileJob *job, const CompileResult *result) {
  if (!run_compiler(job, result, "-E " CPU_UNIT " -o unit.ii")) return false;
  Bytes text = {0};
  bool ok = bytes_append_file(&text, "unit.ii") || fail_errno("unit.ii");
  if (ok) launch_syntax_blank(text.data);
  ok = ok && tool_write("unit.ii", text.data);
  bytes_free(&text);
  return ok && run_compiler(job, result, "unit.ii -o unit.so -Wl,--as-needed -lstdc++ -lm -lc -lgcc_s -lgcc");
}

// The toolkit's headers are on the path for host code's sake. These fail far from the line that includes
// them.
static bool blame_device_header(const CompileJob *job) {
  static const char *const names[] = {"cooperative_groups.h", "curand_kernel.h", "mma.h"};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (named_texts_find(&job->toolkit_headers, names[i]))
      return fail(FAILURE_COMPILE, NEEDS_GPU "the CPU device has no <%s>", names[i]);
  return false;
}

static bool build(const CompileJob *job, const CompileResult *result) {
  if (has_host_code(job)) return build_with_host_code(job, result) || blame_device_header(job);
  return run_compiler(job, result, CPU_UNIT " -o unit.so -lm -lc -lgcc");
}

// So that #if takes the branches that the compiler took.
static void add_versions(const CompileJob *job, const CompileResult *result, Bytes *text) {
  char *dot;
  long major = strtol(result->compiler_version, &dot, 10);
  long arch = strtol(job->arch + strlen("sm_"), NULL, 10);
  bytes_printf(
      text, "#define __CUDACC_VER_MAJOR__ %ld\n#define __CUDACC_VER_MINOR__ %s\n#define __CUDA_ARCH__ %ld0\n",
      major, dot + 1, arch);
}

bool cpu_translate(const CompileJob *job, CompileResult *result) {
  if (!refuse_lockstep(result)) return false;
  if (strstr(bytes_text(&result->ptx), "cudaCDP2"))
    return fail(FAILURE_COMPILE, NEEDS_GPU "the CPU device has no dynamic parallelism");
  Bytes text = {0};
  add_versions(job, result, &text);
  bytes_printf(&text, "#include <%s>\n", has_host_code(job) ? "culua_system.hpp" : "culua_device.hpp");
  FOR_EACH(header, result->headers) { // before the defines, which they must not see
    const char *name = basename(header->path);
    if (number_is_header(name)) bytes_printf(&text, "#include <%s>\n", name);
  }
  source_folder_unit_text(job, &text);
  add_exports(result, job->watch, &text);
  bytes_clear(&result->image);
  bool written = write_headers(job) && tool_write(CPU_UNIT, text.data);
  bytes_free(&text);
  if (!written || !build(job, result)) return false;
  return bytes_append_file(&result->image, "unit.so") || fail_errno("unit.so");
}
