#include "host/base/toolkit.h"

#include "host/base/failure.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST_NVRTC = 1208, OLDEST_ARCH_OF_12 = 50, OLDEST_ARCH_OF_13 = 75 };

static _Thread_local ToolkitNeed aimed;

static int major_of(const Toolkit *toolkit) { return toolkit->version / 100; }

static bool needs_12(int arch) { return arch >= OLDEST_ARCH_OF_12 && arch < OLDEST_ARCH_OF_13; }

// sm_88 and the rest of Blackwell came after the oldest NVRTC, and more will.
static bool is_recent(int arch) { return arch == 88 || (arch > 101 && arch != 120); }

int toolkit_wanted(ToolkitNeed need) {
  return needs_12(need.arch) || (need.driver && need.driver <= 12) ? 12 : 13;
}

// Within a major version, any driver runs the machine code of any toolkit.
static bool is_too_new(const Toolkit *toolkit, ToolkitNeed need) {
  if (toolkit_wanted(need) == 12) return major_of(toolkit) > 12;
  return need.driver && major_of(toolkit) > need.driver;
}

static bool can_compile(const Toolkit *toolkit, ToolkitNeed need) {
  return toolkit->nvrtc && toolkit->version >= OLDEST_NVRTC && !is_too_new(toolkit, need);
}

static bool is_better(const Toolkit *later, const Toolkit *best, ToolkitNeed need) {
  if (is_recent(need.arch) && later->version != best->version) return later->version > best->version;
  return later->is_whole && !best->is_whole;
}

static const Toolkit *choose(ToolkitNeed need) {
  const Toolkit *best = NULL, *each;
  for (size_t i = 0; (each = toolkit_at(i)); i++) {
    if (can_compile(each, need) && (!best || is_better(each, best, need))) best = each;
    if (each->is_forced || (best && best->is_whole && !is_recent(need.arch))) break;
  }
  return best;
}

// For the shell, in a text that lasts until the thread's next call.
static const char *quoted(const char *path) {
  static const char escaped_quote[] = "'\\''";
  static _Thread_local char text[1024];
  char *end = stpcpy(text, "'");
  for (; *path && end + sizeof escaped_quote + 1 < text + sizeof text; path++)
    end = stpcpy(end, *path == '\'' ? escaped_quote : (char[]){*path, 0});
  stpcpy(end, "'");
  return text;
}

const char *toolkit_remedy(ToolkitNeed need, bool for_programs) {
  static _Thread_local char text[2048];
  const char *python = toolkit_places_python(), *folder = toolkit_places_user_folder();
  bool is_12 = toolkit_wanted(need) == 12;
  if (!for_programs && toolkit_at(0)->is_forced)
    snprintf(text, sizeof text, "Unset CULUA_CUDA, or set it to the folder of a whole CUDA %s toolkit",
             is_12 ? "12.9" : "13");
  else if (for_programs && is_12) // which NVIDIA's wheels of it lack
    snprintf(
        text, sizeof text,
        "Put CUDA 12's on the PATH, or run: conda create --yes --prefix %s/conda12 --channel conda-forge "
        "cuda-version=12.9 cuda-nvcc-impl cuda-nvdisasm libcublas-dev",
        quoted(folder));
  else if (python && !is_recent(need.arch)) // culua's wheel asks for one minor version
    snprintf(text, sizeof text, "Run: %s -m pip install 'culua%s'", quoted(python), is_12 ? "[cu12]" : "");
  else
    snprintf(text, sizeof text,
             "Run: python3 -m pip install --upgrade --target %s/cuda%d "
             "'cuda-toolkit[nvrtc,cudart,cccl,cupti,curand,nvcc%s'",
             quoted(folder), toolkit_wanted(need), is_12 ? "]==12.9.*" : ",crt,nvvm,nvdisasm]==13.*");
  return text;
}

// The newest is the one that its owner would expect to work.
static const Toolkit *nearest_miss(void) {
  const Toolkit *newest = NULL, *each;
  for (size_t i = 0; (each = toolkit_at(i)); i++) {
    if (each->nvrtc && (!newest || each->version > newest->version)) newest = each;
    if (each->is_forced) break;
  }
  return newest;
}

static void explain_lack(ToolkitNeed need) {
  const Toolkit *miss = nearest_miss();
  if (!miss)
    failure_set(FAILURE_FATAL, "NVRTC, the CUDA compiler library, was not found");
  else
    failure_set(FAILURE_FATAL, "NVRTC %d.%d (%s)", major_of(miss), miss->version % 100, miss->nvrtc);
  const char *subject = failure()->message;
  if (miss && miss->version < OLDEST_NVRTC)
    failure_set(FAILURE_FATAL, "%s is too old: culua needs 12.8 or later, which runs on any CUDA 12 driver",
                subject);
  else if (miss && needs_12(need.arch))
    failure_set(FAILURE_FATAL, "%s cannot compile for sm_%d, which needs a CUDA 12 toolkit", subject,
                need.arch);
  else if (miss)
    failure_set(FAILURE_FATAL, "%s is too new for the driver, which needs a CUDA %d toolkit", subject,
                need.driver);
  failure_set(FAILURE_FATAL, "%s. %s", failure()->message, toolkit_remedy(need, false));
}

const Toolkit *toolkit_for(ToolkitNeed need) {
  const Toolkit *chosen = choose(need);
  if (!chosen) explain_lack(need);
  return chosen;
}

void toolkit_aim(ToolkitNeed need) { aimed = need; }

ToolkitNeed toolkit_need(void) { return aimed; }

const Toolkit *toolkit(void) { return toolkit_for(aimed); }

typedef char *Lookup(const Toolkit *toolkit, const char *name);

static bool provides(const Toolkit *toolkit, Lookup *look_up, const char *name) {
  char *path = look_up(toolkit, name);
  free(path);
  return path != NULL;
}

static const Toolkit *provider(Lookup *look_up, const char *name, ToolkitNeed need) {
  const Toolkit *chosen = choose(aimed), *other = NULL, *each;
  if (chosen && provides(chosen, look_up, name)) return chosen;
  for (size_t i = 0; (each = toolkit_at(i)); i++) {
    if (is_too_new(each, need) || !provides(each, look_up, name)) continue;
    if (!chosen || major_of(each) == major_of(chosen)) return each;
    if (!other) other = each;
  }
  return other;
}

static const Toolkit *with_program(const char *name) {
  bool needs_no_driver = strcmp(name, "nvdisasm") == 0;
  return provider(toolkit_own_program, name, (ToolkitNeed){aimed.arch, needs_no_driver ? 0 : aimed.driver});
}

char *toolkit_program(const char *name) {
  const Toolkit *found = with_program(name);
  return found ? toolkit_own_program(found, name) : NULL;
}

const Toolkit *toolkit_of_nvcc(void) {
  const Toolkit *found = with_program("nvcc");
  return found && found->version ? found : toolkit(); // a wrapper does not tell where it leads
}

const Toolkit *toolkit_next_of_kin(const Toolkit *first, size_t *index) {
  const Toolkit *each;
  while ((each = toolkit_at((*index)++)))
    if (major_of(each) == major_of(first) && strcmp(each->include, first->include) != 0) return each;
  return NULL;
}

char *toolkit_library(const char *name) {
  const Toolkit *found = provider(toolkit_own_library, name, aimed);
  return found ? toolkit_own_library(found, name) : NULL;
}

bool toolkit_has_header(const Toolkit *toolkit, const char *path) {
  FOR_EACH(folder, toolkit->includes) {
    size_t length = strlen(*folder);
    if (strncmp(path, *folder, length) == 0 && path[length] == '/') return true;
  }
  return false;
}

bool library_open(const char *path, const char *const *symbols, size_t count, void *functions) {
  void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  for (size_t i = 0; library && i < count; i++) {
    void *function = dlsym(library, symbols[i]);
    if (!function) return fail(FAILURE_FATAL, "%s is too old: it lacks %s", path, symbols[i]);
    memcpy((void **)functions + i, &function, sizeof function);
  }
  return library || fail(FAILURE_FATAL, "%s", dlerror());
}
