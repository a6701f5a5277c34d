#include "host/observer/capture/code.h"

#include "host/base/symbols.h"
#include "host/observer/capture/launches.h"
#include "host/observer/capture/wanted.h"

#include <elf.h>
#include <pthread.h>
#include <string.h>

typedef struct {
  uint32_t id;
  CUmodule module; // NULL while it is unknown
  Bytes cubin;
} Loaded;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Bytes all_loaded;

// CUPTI does not tell a cubin's module, so that is taken from the call that loaded it and no other.
static _Thread_local struct {
  size_t count; // of modules, since the call began
  uint32_t id;
} just_loaded;

// Of a cubin that the driver has accepted.
typedef struct {
  const Elf64_Shdr *sections;
  size_t section_count;
  const Elf64_Sym *first, *end;
  const char *names, *section_names;
} Symbols;

static Symbols symbols_of(const char *cubin, size_t size) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)cubin;
  if (size < sizeof *header || memcmp(cubin, ELFMAG, SELFMAG) != 0) return (Symbols){0};
  if (header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) > size || header->e_shstrndx >= header->e_shnum)
    return (Symbols){0};
  Symbols symbols = {.sections = (const Elf64_Shdr *)(cubin + header->e_shoff),
                     .section_count = header->e_shnum};
  symbols.section_names = cubin + symbols.sections[header->e_shstrndx].sh_offset;
  for (const Elf64_Shdr *each = symbols.sections; each < symbols.sections + header->e_shnum; each++) {
    if (each->sh_type != SHT_SYMTAB) continue;
    symbols.first = (const Elf64_Sym *)(cubin + each->sh_offset);
    symbols.end = symbols.first + each->sh_size / sizeof(Elf64_Sym);
    symbols.names = cubin + symbols.sections[each->sh_link].sh_offset;
  }
  return symbols;
}

// With no symbol, any that is wanted.
static bool has_kernel(const char *cubin, size_t size, const char *symbol) {
  Symbols symbols = symbols_of(cubin, size);
  for (const Elf64_Sym *each = symbols.first; each != symbols.end; each++) {
    if (ELF64_ST_TYPE(each->st_info) != STT_FUNC || each->st_shndx == SHN_UNDEF) continue;
    const char *name = symbols.names + each->st_name;
    if (symbol ? strcmp(name, symbol) == 0 : wanted_match(name) != MATCH_NONE) return true;
  }
  return false;
}

void code_list_variables(const Bytes *cubin, Bytes *names) {
  Symbols symbols = symbols_of(cubin->data, cubin->size);
  for (const Elf64_Sym *each = symbols.first; each != symbols.end; each++) {
    if (ELF64_ST_TYPE(each->st_info) != STT_OBJECT || each->st_shndx >= symbols.section_count) continue;
    const char *section = symbols.section_names + symbols.sections[each->st_shndx].sh_name;
    const char *name = symbols.names + each->st_name;
    if (section_has_variables(section)) bytes_append(names, &name, sizeof name);
  }
}

static void note_load(const CUpti_ModuleResourceData *module) {
  just_loaded.count++;
  just_loaded.id = module->moduleId;
  if (!has_kernel(module->pCubin, module->cubinSize, NULL)) return;
  Loaded loaded = {.id = module->moduleId};
  bytes_append(&loaded.cubin, module->pCubin, module->cubinSize);
  pthread_mutex_lock(&lock);
  bytes_append(&all_loaded, &loaded, sizeof loaded);
  pthread_mutex_unlock(&lock);
}

static void note_unload(const CUpti_ModuleResourceData *module) {
  pthread_mutex_lock(&lock);
  FOR_EACH_IN(Loaded, loaded, &all_loaded) {
    if (loaded->id != module->moduleId) continue;
    bytes_free(&loaded->cubin);
    all_loaded.size -= sizeof *loaded;
    *loaded = *(Loaded *)(all_loaded.data + all_loaded.size);
    break;
  }
  pthread_mutex_unlock(&lock);
}

// Other events may come with no data.
void code_notice_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource) {
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) note_load(resource->resourceDescriptor);
  if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) note_unload(resource->resourceDescriptor);
}

static CUmodule module_of_function(void *handle) {
  CUfunction function;
  CUmodule module;
  return cuda_resolve(handle, &function, &module) ? module : NULL;
}

static CUmodule module_of_library(CUlibrary library) {
  CUmodule module;
  return CUDA(cuLibraryGetModule, &module, library) ? module : NULL;
}

// NULL if the call does not tell.
static CUmodule module_in_call(CUpti_CallbackId id, const CUpti_CallbackData *call) {
  ProgramLaunch launch;
  if (launch_read(id, call, &launch)) return module_of_function(launch.handle);
  switch (id) {
  case CALL(cuModuleLoad): return *PARAMETERS(cuModuleLoad, call)->module;
  case CALL(cuModuleLoadData): return *PARAMETERS(cuModuleLoadData, call)->module;
  case CALL(cuModuleLoadDataEx): return *PARAMETERS(cuModuleLoadDataEx, call)->module;
  case CALL(cuModuleLoadFatBinary): return *PARAMETERS(cuModuleLoadFatBinary, call)->module;
  case CALL(cuModuleGetFunction): return PARAMETERS(cuModuleGetFunction, call)->hmod;
  case CALL(cuModuleGetGlobal_v2): return PARAMETERS(cuModuleGetGlobal_v2, call)->hmod;
  case CALL(cuLibraryGetModule): return *PARAMETERS(cuLibraryGetModule, call)->pMod;
  case CALL(cuLibraryGetGlobal): return module_of_library(PARAMETERS(cuLibraryGetGlobal, call)->library);
  case CALL(cuKernelGetFunction): return module_of_function(*PARAMETERS(cuKernelGetFunction, call)->pFunc);
  case CALL(cuKernelGetAttribute): return module_of_function(PARAMETERS(cuKernelGetAttribute, call)->kernel);
  case CALL(cuKernelSetAttribute): return module_of_function(PARAMETERS(cuKernelSetAttribute, call)->kernel);
  default: return NULL;
  }
}

static void assign_just_loaded(CUmodule module) {
  pthread_mutex_lock(&lock);
  FOR_EACH_IN(Loaded, loaded, &all_loaded) {
    if (just_loaded.count == 1 && loaded->id == just_loaded.id) loaded->module = module;
  }
  pthread_mutex_unlock(&lock);
  just_loaded.count = 0;
}

void code_notice_exit(CUpti_CallbackId id, const CUpti_CallbackData *call) {
  if (!just_loaded.count) return;
  bool can_tell = just_loaded.count == 1 && call_succeeded(call) && cuda_open();
  assign_just_loaded(can_tell ? module_in_call(id, call) : NULL);
}

static bool are_equal(const Bytes *a, const Bytes *b) {
  return a->size == b->size && memcmp(a->data, b->data, a->size) == 0;
}

static const Bytes *choose(CUmodule module, const char *symbol) {
  const Bytes *chosen = NULL;
  bool is_in_doubt = false;
  FOR_EACH_IN(Loaded, loaded, &all_loaded) {
    if (!has_kernel(loaded->cubin.data, loaded->cubin.size, symbol)) continue;
    if (loaded->module == module) return &loaded->cubin;
    if (loaded->module) continue;
    is_in_doubt |= chosen && !are_equal(chosen, &loaded->cubin);
    chosen = &loaded->cubin;
  }
  if (chosen && !is_in_doubt) return chosen;
  failure_set(FAILURE_ERROR, chosen
                                 ? "several modules have a kernel of that name, and the driver does not tell "
                                   "which this is; with CUDA_MODULE_LOADING=LAZY it does"
                                 : "the driver has not shown its code");
  return NULL;
}

bool code_find(CUmodule module, const char *symbol, Bytes *cubin) {
  assign_just_loaded(module);
  pthread_mutex_lock(&lock);
  const Bytes *chosen = choose(module, symbol);
  if (chosen) bytes_append(cubin, chosen->data, chosen->size);
  pthread_mutex_unlock(&lock);
  return chosen != NULL;
}
