#include "host/compile/worker/binary.h"

#include "host/base/generations.h"
#include "host/base/process.h"
#include "host/base/toolkit.h"
#include "host/compile/names.h"
#include "host/compile/worker/cubin.h"
#include "host/compile/worker/fatbin.h"
#include "host/compile/worker/ptx_survey.h"
#include "host/compile/worker/ptxas_report.h"
#include "host/compile/worker/signature.h"
#include "host/compile/worker/source_reader.h"

#include <stdlib.h>
#include <string.h>

// In the job's folder.
#define INPUT "input"
#define OUTPUT "output.cubin"
#define LOG "log"

// The first argument names one of the toolkit's programs.
static bool run_tool(const char *arguments[], const Bytes *input, Bytes *log) {
  const char *name = arguments[0];
  if (!write_file(INPUT, input->data, input->size)) return fail_errno("cannot write to the temporary folder");
  char *path = toolkit_program(name);
  if (!path) return fail(FAILURE_COMPILE, "%s was not found; `culua doctor` says how to get it", name);
  arguments[0] = path;
  int status = process_run((char *const *)arguments, LOG);
  free(path);
  if (status < 0 || !bytes_append_file(log, LOG)) return fail_errno(name);
  return status == 0 || fail(FAILURE_COMPILE, "%s %s:\n%s", name, process_fate(status), bytes_text(log));
}

// "sm_90a" of ".target sm_90a". LEXEME_END if the text does not begin as PTX does.
static Lexeme find_target(const char *text) {
  Lexeme dot = lexeme_at(text), at = lexeme_after(dot);
  if (!lexeme_is(dot, ".") || !lexeme_is(at, "version")) return (Lexeme){LEXEME_END, text, text};
  while (at.kind != LEXEME_END && !lexeme_is(at, "target")) at = lexeme_after(at);
  return lexeme_after(at);
}

static bool assemble(const CompileJob *job, CompileResult *result) {
  Lexeme target = find_target(bytes_text(&result->ptx));
  if (target.kind == LEXEME_END)
    return fail(FAILURE_COMPILE, "this is no cubin, fatbin or PTX; for CUDA source, use gpu.source");
  int device = architecture_number(job->arch), wanted = architecture_number(target.start);
  int length = (int)(target.end - target.start);
  bool is_specific = target.end[-1] == 'a';
  if (wanted > device || (is_specific && wanted != device))
    return fail(FAILURE_COMPILE, "the PTX is for %.*s, and cannot run on sm_%d; compile it for that", length,
                target.start, device);
  char *arch = wanted == device ? text_printf("%.*s", length, target.start) : text_printf("%s", job->arch);
  bool ok = run_tool((const char *[]){"ptxas", "-v", "-arch", arch, "-o", OUTPUT, INPUT, NULL}, &result->ptx,
                     &result->log);
  free(arch);
  if (!ok && strstr(bytes_text(&result->log), "Unsupported .version"))
    return fail(FAILURE_COMPILE, "%sThe PTX is newer than the toolkit; give the cubin that was made from it",
                failure()->message);
  return ok && (bytes_append_file(&result->image, OUTPUT) || fail_errno("ptxas's output"));
}

static void take_ptx(const Bytes *file, CompileResult *result) {
  const char *text = bytes_text(file);
  bytes_printf(&result->ptx, "%s", starts_with(text, "\xEF\xBB\xBF") ? text + 3 : text);
}

// Sets the result's image, and its PTX if the image is made from some.
static bool find_image(const CompileJob *job, CompileResult *result) {
  Bytes member = {0};
  bool is_fat = fatbin_is(&job->source);
  bool ok = !is_fat || fatbin_choose(&job->source, architecture_number(job->arch), &member);
  const Bytes *code = is_fat ? &member : &job->source;
  if (ok && cubin_is(code)) {
    bytes_append(&result->image, code->data, code->size);
  } else if (ok) {
    take_ptx(code, result);
    ok = assemble(job, result);
  }
  bytes_free(&member);
  return ok;
}

static void take_findings(CompiledEntry *entry, const CompiledEntry *found) {
  entry->dynamic_arrays = found->dynamic_arrays;
  entry->may_vary = found->may_vary;
  entry->lockstep = found->lockstep;
  entry->pins_lines = found->pins_lines;
  entry->uses_heap = found->uses_heap;
  for (size_t i = 0; i < entry->params.count && i < found->params.count; i++) {
    entry->params.items[i].stored_through = found->params.items[i].stored_through;
    entry->params.items[i].loaded_through = found->params.items[i].loaded_through;
  }
}

// In place of the worst, which is assumed of a cubin.
static void learn_from_ptx(CompileResult *result) {
  CompileResult surveyed = {0};
  bytes_append(&surveyed.ptx, result->ptx.data, result->ptx.size);
  ptx_survey(&surveyed);
  FOR_EACH(found, surveyed.entries) {
    CompiledEntry *entry = result_entry(result, found->symbol);
    if (!entry) continue;
    take_findings(entry, found);
    ptxas_report_read(bytes_text(&result->log), entry);
  }
  result_free(&surveyed);
}

// Every pointer seems written, so each launch with a const one would be watched for a write that it must not
// make.
static void forget_const(CompileResult *result) {
  FOR_EACH(entry, result->entries) {
    FOR_EACH(param, entry->params) param->is_const = false;
  }
}

static bool load(const CompileJob *job, CompileResult *result) {
  if (job->translate)
    return fail(FAILURE_COMPILE, "the CPU device runs only CUDA source; a binary needs a GPU");
  if (!find_image(job, result) || !cubin_survey(result, architecture_number(job->arch))) return false;
  FOR_EACH(entry, result->entries) entry->name = names_as_written(entry->symbol);
  FOR_EACH(global, result->globals) {
    global->name = names_as_written(global->symbol);
    *LIST_ADD(&result->variables) =
        (DescribedVariable){must(strdup(global->symbol)), must(json_string("unsigned char"))};
  }
  if (!signatures_apply(job, result)) return false;
  if (result->ptx.size)
    learn_from_ptx(result);
  else
    forget_const(result);
  return true;
}

static bool disassemble(const CompileJob *job, CompileResult *result) {
  const char *arguments[] = {
      "nvdisasm", "--print-code", "--print-instruction-encoding", "--print-line-info-inline", INPUT, NULL};
  return run_tool(arguments, &job->source, &result->log);
}

bool binary_work_on(const CompileJob *job, CompileResult *result) {
  if (job->disassemble ? disassemble(job, result) : load(job, result)) return true;
  bytes_clear(&result->log);
  bytes_printf(&result->log, "%s", failure()->message);
  return false;
}
