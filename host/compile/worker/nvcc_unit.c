#include "host/compile/worker/nvcc_unit.h"

#include "host/base/embedded.h"
#include "host/compile/names.h"
#include "host/compile/worker/source_folder.h"
#include "host/compile/worker/tool.h"
#include "host/compile/worker/unit.h"

#include <stdlib.h>
#include <string.h>

// nvcc has no way to ask for an instance, or for its symbol. So host code takes its address, and the
// demangled name of a variable's instance holds its signature.
static void add_instances(const CompileJob *job, Bytes *text) {
  if (!job->instances.count) return;
  bytes_printf(text,
               "#line 1 \"<instances>\"\ntemplate <int, class __T, __T> __device__ char " INSTANCE_TAG ";\n");
  for (size_t i = 0; i < job->instances.count; i++) {
    const char *name = job->instances.items[i];
    bytes_printf(text,
                 "const void *__culua_keep_%1$zu[] = {\n(const void *)&%2$s,\n"
                 "&" INSTANCE_TAG "<%1$zu, decltype(&%2$s), &%2$s >};\n",
                 i, name + strspn(name, "& "));
  }
}

static bool write_unit(const CompileJob *job) {
  Bytes text = {0};
  bytes_printf(&text, "%s", embedded_find("kernels/runtime/nvcc_prelude.cuh")->text);
  if (job->library) bytes_printf(&text, "%s", embedded_find("kernels/runtime/host_library.cuh")->text);
  source_folder_unit_text(job, &text);
  add_instances(job, &text);
  bool written = tool_write(NVCC_UNIT, text.data);
  bytes_free(&text);
  return written;
}

static bool write_shield(const CompileJob *job, const char *header) {
  if (*header == '/' || strstr(header, "..")) return true; // it would lie outside the folder
  Bytes hide = {0}, restore = {0};
  FOR_EACH(define, job->defines) {
    if (unit_is_for_toolkit(define->name)) continue;
    int length = (int)strcspn(define->name, "(");
    bytes_printf(&hide, "#pragma push_macro(\"%2$.*1$s\")\n#undef %2$.*1$s\n", length, define->name);
    bytes_printf(&restore, "#pragma pop_macro(\"%.*s\")\n", length, define->name);
  }
  char *path = text_printf(NVCC_SHIELDS "/%s", header);
  char *text = text_printf("%s#include_next <%s>\n%s", bytes_text(&hide), header, bytes_text(&restore));
  bool written = !hide.size || tool_write(path, text);
  free(text);
  free(path);
  bytes_free(&hide);
  bytes_free(&restore);
  return written;
}

static bool write_shields(const CompileJob *job) {
  FOR_EACH(header, job->toolkit_headers) {
    if (!write_shield(job, header->name)) return false;
  }
  return write_shield(job, "cuda.h"); // which NVRTC has a stand-in for, so that it is not listed
}

// -fno-gnu-unique, or two variants of a source would share the static variables of its templates.
// Sections tell which function needs what. The rest keeps the debug information to declarations.
static const char library_options[] =
    "-fPIC -fvisibility=default -fno-gnu-unique -fno-semantic-interposition -ffunction-sections "
    "-fdata-sections\n"
    "-g -fno-ipa-icf -fno-var-tracking -fno-var-tracking-assignments -gno-inline-points\n"
    "-gno-statement-frontiers -fkeep-static-functions\n";

// nvcc knows only of the folder beside it.
static void add_toolkit_folders(Bytes *options) {
  const Toolkit *own = toolkit_of_nvcc(), *other;
  FOR_EACH(folder, own->includes) {
    if (own->includes.count > 1) tool_add_word(options, "-I ", *folder);
  }
  for (size_t at = 0; (other = toolkit_next_of_kin(own, &at));) {
    FOR_EACH(folder, other->includes) tool_add_word(options, "-idirafter ", *folder);
  }
}

static bool write_host_options(const CompileJob *job, const Texts *quoted) {
  Bytes options = {0};
  if (job->library) bytes_printf(&options, "-O2\n");
  FOR_EACH(folder, *quoted) tool_add_word(&options, "-iquote ", *folder);
  FOR_EACH(folder, job->include) tool_add_word(&options, "-I ", *folder);
  bytes_printf(&options, "-I " NVCC_SHIELDS "\n");
  add_toolkit_folders(&options);
  // nvcc includes cuda_runtime.h before the unit.
  FOR_EACH(define, job->defines) {
    char *setting = text_printf("%s=%s", define->name, define->text);
    if (unit_is_for_toolkit(define->name)) tool_add_word(&options, "-D", setting);
    free(setting);
  }
  FOR_EACH(flag, job->host_flags) tool_add_word(&options, "", *flag);
  if (job->library) bytes_printf(&options, "%s", library_options);
  bool written = tool_write(NVCC_HOST_OPTIONS, options.data);
  bytes_free(&options);
  return written;
}

bool nvcc_unit_write(const CompileJob *job) {
  Texts quoted = {0};
  bool written = source_folder_prepare_search(job, &quoted) && write_host_options(job, &quoted);
  texts_free(&quoted);
  return written && write_unit(job) && write_shields(job);
}

static void find_instance(const char *expression, const char *tag, CompileResult *result) {
  FOR_EACH(entry, result->entries) {
    if (names_end_in_address(tag, entry->symbol))
      named_texts_set(&result->instances, expression, entry->symbol);
  }
  FOR_EACH(global, result->globals) {
    if (names_end_in_address(tag, global->symbol))
      named_texts_set(&result->instances, expression, global->symbol);
  }
}

void nvcc_unit_find_instances(const CompileJob *job, CompileResult *result) {
  for (size_t i = 0; i < job->instances.count; i++) {
    char *start = text_printf(INSTANCE_TAG "ILi%zuE", i);
    FOR_EACH(tag, result->globals) {
      if (strstr(tag->symbol, start)) find_instance(job->instances.items[i], tag->symbol, result);
    }
    free(start);
  }
}
