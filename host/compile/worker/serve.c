#include "host/compile/worker/serve.h"

#include "host/base/process.h"
#include "host/compile/names.h"
#include "host/compile/worker/apart.h"
#include "host/compile/worker/binary.h"
#include "host/compile/worker/compilers.h"
#include "host/compile/worker/cutlass.h"
#include "host/compile/worker/dwarf.h"
#include "host/compile/worker/foreign.h"
#include "host/compile/worker/hollow.h"
#include "host/compile/worker/host_library.h"
#include "host/compile/worker/nvcc.h"
#include "host/compile/worker/ptx_survey.h"
#include "host/compile/worker/ptxas_report.h"
#include "host/compile/worker/translate.h"
#include "host/types/type.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { POOL_SOCKET = 3 }; // after the standard descriptors

static char *signature_probe(const char *kernel) {
  return text_printf("&" SIGNATURE_PROBE "<decltype(%s)>", kernel);
}

// Symbols spell out built-in types, which is all that most kernels take. False if they do not suffice.
static bool take_types_from_symbol(CompiledEntry *entry, const NamedTexts *instances) {
  char *probe = signature_probe(entry->symbol);
  const NamedText *probed = named_texts_find(instances, probe);
  free(probe);
  Texts types = names_of_parameter_types(probed ? probed->text : entry->symbol);
  bool complete = types.count == entry->params.count;
  for (size_t i = 0; complete && i < types.count; i++) complete = type_named(types.items[i]) != NULL;
  for (size_t i = 0; complete && i < types.count; i++) {
    entry->params.items[i].type = must(json_string(types.items[i]));
    entry->params.items[i].is_const = names_point_to_const(types.items[i]);
  }
  texts_free(&types);
  return complete;
}

static bool take_types_from_dwarf(CompiledEntry *entry, const CompileResult *debug) {
  const CompiledEntry *described = result_entry(debug, entry->symbol);
  if (!described || described->params.count != entry->params.count)
    return fail(FAILURE_COMPILE, "cannot tell the parameter types of %s", entry->name);
  for (size_t i = 0; i < entry->params.count; i++) {
    CompiledParameter *param = &entry->params.items[i];
    const CompiledParameter *declared = &described->params.items[i];
    param->type = json_incref(declared->type);
    param->is_const = declared->is_const;
    text_set(&param->name, declared->name);
    text_set(&param->spelling, declared->spelling);
  }
  return true;
}

static bool uses_nvcc(const CompileJob *job) { return strcmp(job->compiler, "nvcc") == 0; }

static bool run_nvrtc(const CompileJob *job, bool debug, CompileResult *result) {
  if (!cutlass_needs_default_device(job)) return apart_compile(job, debug, result);
  CompileJob lenient = job_copy(job);
  texts_add(&lenient.flags, "-default-device");
  bool ok = apart_compile(&lenient, debug, result);
  job_free(&lenient);
  return ok;
}

// All that follows the compiler's run needs only its log, image and PTX.
static bool compile_and_survey(const CompileJob *job, bool debug, CompileResult *result) {
  if (!(uses_nvcc(job) ? nvcc_compile : run_nvrtc)(job, debug, result)) return false;
  ptx_survey(result);
  FOR_EACH(entry, result->entries) {
    entry->name = names_as_written(entry->symbol);
    ptxas_report_read(bytes_text(&result->log), entry);
  }
  FOR_EACH(global, result->globals) global->name = names_as_written(global->symbol);
  if (uses_nvcc(job)) nvcc_sort_out(job, result);
  foreign_drop_variables(result);
  return true;
}

static bool describe_as_given(const CompileJob *job, CompileResult *result) {
  if (!compile_and_survey(job, true, result)) return false;
  bool described = dwarf_describe(result);
  if (!described) bytes_printf(&result->log, "%s", failure()->message);
  bytes_free(&result->image);
  bytes_free(&result->ptx);
  return described;
}

// Code with debug information takes up to ten times as long as the real thing, and types need none.
static bool describe_without_code(const CompileJob *job, CompileResult *result) {
  CompileJob hollow = job_copy(job);
  bytes_free(&hollow.source);
  hollow.source = hollow_source(bytes_text(&job->source));
  hollow.is_hollow = true;
  bool suffices = describe_as_given(&hollow, result) && !dwarf_left_out_members(result);
  if (!suffices) result_free(result);
  job_free(&hollow);
  return suffices;
}

static bool describe(const CompileJob *job, CompileResult *result) {
  return (!job->describes_all && describe_without_code(job, result)) || describe_as_given(job, result);
}

// `debug` is compiled for the first entry that needs it.
static bool add_types_of(CompiledEntry *entry, const CompileJob *job, const CompileResult *result,
                         CompileResult *debug) {
  // A symbol spells a texture or surface as an integer.
  if (!entry->uses_textures && take_types_from_symbol(entry, &result->instances)) return true;
  if (!debug->ok) debug->ok = describe(job, debug);
  if (debug->ok && !result_entry(debug, entry->symbol)) { // another kernel's code instantiates it
    result_free(debug);
    debug->ok = describe_as_given(job, debug);
  }
  if (!debug->ok) return fail(FAILURE_COMPILE, "%s", bytes_text(&debug->log));
  return take_types_from_dwarf(entry, debug);
}

static bool add_types(const CompileJob *job, CompileResult *result) {
  CompileResult debug = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < result->entries.count; i++)
    ok = add_types_of(&result->entries.items[i], job, result, &debug);
  result_free(&debug);
  return ok;
}

// An `extern "C"` symbol tells no types, but a template instantiated with the kernel's type does. That saves
// the compile for DWARF. The names are a guess, so a failure proves nothing.
static bool compile_with_probes(const CompileJob *job, CompileResult *result) {
  if (uses_nvcc(job)) return false;
  Texts names = names_of_c_kernels(bytes_text(&job->source));
  if (!names.count) return false;
  CompileJob probed = job_copy(job);
  probed.probes_signatures = true;
  FOR_EACH(name, names) *LIST_ADD(&probed.instances) = signature_probe(*name);
  bool ok = compile_and_survey(&probed, false, result);
  if (!ok) result_free(result);
  job_free(&probed);
  texts_free(&names);
  return ok;
}

static bool compile(const CompileJob *job, CompileResult *result) {
  if (!compile_with_probes(job, result) && !compile_and_survey(job, false, result)) return false;
  if (add_types(job, result) && (!job->translate || cpu_translate(job, result))) return true;
  bytes_clear(&result->log);
  bytes_printf(&result->log, "%s", failure()->message);
  return false;
}

static bool build_library(const CompileJob *job, CompileResult *result) {
  return compile_and_survey(job, false, result) && host_library_link(job, result);
}

static bool work_on(CompileJob *job, CompileResult *result) {
  if (job->is_binary) return binary_work_on(job, result);
  if (job->library) return compilers_try(job, build_library, result);
  return compilers_try(job, job->describe ? describe : compile, result);
}

static bool answer(CompileJob *job) {
  toolkit_aim(job_need(job));
  if (!toolkit()) return false; // which is found from the user's current folder
  // Not in that folder, on which the result must not depend.
  if (chdir(job->folder) != 0) return false;
  CompileResult result = {0};
  double start = clock_now();
  result.ok = work_on(job, &result);
  result.seconds = clock_now() - start;
  bool sent = schema_send(&result_schema, &result, POOL_SOCKET);
  result_free(&result);
  return sent;
}

int compile_worker_main(void) {
  // The processes that feed and time the GPU come first.
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 10);
  CompileJob job = {0};
  while (schema_receive(&job_schema, &job, POOL_SOCKET) && answer(&job)) job_free(&job);
  _exit(EXIT_FAILURE);
}
