// NVIDIA does not document the .nv.info sections. The numbers here are those that `cuobjdump -elf` names.
#include "host/compile/worker/cubin.h"

#include "host/base/generations.h"

#include <gelf.h>
#include <limits.h>
#include <stdint.h>
#include <string.h>

enum { MACHINE_CUDA = 190, SYMBOL_IS_KERNEL = 0x10, FORMAT_SIZED = 4 };
enum { MOST_PARAMETERS_READ = 32764, RESERVED_SHARED = 1024, LARGEST_BLOCK = 1024 };
enum {
  INFO_MAX_THREADS = 0x05,
  INFO_REQUIRED_THREADS = 0x10,
  INFO_FRAME_SIZE = 0x11,
  INFO_PARAMETER = 0x17,
  INFO_REGISTERS = 0x2f,
  INFO_LARGE_PARAMETER = 0x45,
};

typedef struct {
  Elf *elf;
  size_t section_names; // the number of their section
  int architecture;
  Elf_Data *symbols;
  size_t symbol_names;
  json_t *entries; // the number of each, by its symbol
  CompileResult *result;
} Cubin;

static bool damaged(const char *what) {
  return fail(FAILURE_COMPILE, "the cubin is damaged or cut short: %s; make or copy it again", what);
}

bool cubin_is(const Bytes *file) { return file->size >= SELFMAG && memcmp(file->data, ELFMAG, SELFMAG) == 0; }

static bool lies_within(const Cubin *cubin, uint64_t offset, uint64_t size) {
  size_t whole = cubin->result->image.size;
  return offset <= whole && size <= whole - offset;
}

static bool read_header(Cubin *cubin, int device) {
  enum { FIRST_WIDE_FLAGS = 8 }; // the version of the ABI from which the architecture has the second byte
  GElf_Ehdr header;
  if (!cubin->elf || !gelf_getehdr(cubin->elf, &header)) return damaged("it has no header");
  if (header.e_machine != MACHINE_CUDA)
    return fail(FAILURE_COMPILE, "this is a program or library for the host; `cuobjdump -xelf all` takes the "
                                 "cubins out of one");
  if (header.e_type != ET_EXEC)
    return fail(FAILURE_COMPILE, "the cubin is not linked; compile it without -rdc, or link it with nvlink");
  if (!lies_within(cubin, header.e_shoff, (uint64_t)header.e_shnum * header.e_shentsize) ||
      !lies_within(cubin, header.e_phoff, (uint64_t)header.e_phnum * header.e_phentsize) ||
      elf_getshdrstrndx(cubin->elf, &cubin->section_names) != 0)
    return damaged("its tables lie past its end");
  cubin->architecture =
      (uint8_t)(header.e_flags >> (header.e_ident[EI_ABIVERSION] >= FIRST_WIDE_FLAGS ? 8 : 0));
  if (architecture_runs(device, cubin->architecture)) return true;
  return fail(FAILURE_COMPILE,
              "the cubin is for sm_%d, and cannot run on sm_%d; compile it for that, or use PTX",
              cubin->architecture, device);
}

// NULL if the section is not sound.
static const char *section_name(const Cubin *cubin, Elf_Scn *section, GElf_Shdr *header) {
  if (!gelf_getshdr(section, header)) return NULL;
  bool has_bytes = header->sh_type != SHT_NOBITS && header->sh_type <= SHT_LOPROC;
  if (has_bytes && !lies_within(cubin, header->sh_offset, header->sh_size)) return NULL;
  return elf_strptr(cubin->elf, cubin->section_names, header->sh_name);
}

static bool find_symbols(Cubin *cubin) {
  GElf_Shdr header;
  for (Elf_Scn *section = NULL; (section = elf_nextscn(cubin->elf, section));) {
    if (!section_name(cubin, section, &header)) return damaged("a section lies past its end");
    if (header.sh_type != SHT_SYMTAB) continue;
    cubin->symbols = elf_getdata(section, NULL);
    cubin->symbol_names = header.sh_link;
  }
  return cubin->symbols || damaged("it has no symbols");
}

// NULL if there is no such symbol.
static const char *symbol_name(const Cubin *cubin, uint32_t number, GElf_Sym *symbol) {
  if (number > INT_MAX || !gelf_getsym(cubin->symbols, (int)number, symbol)) return NULL;
  return elf_strptr(cubin->elf, cubin->symbol_names, symbol->st_name);
}

static void add_kernel(Cubin *cubin, const char *name) {
  json_object_set_new_nocheck(cubin->entries, name, json_integer((json_int_t)cubin->result->entries.count));
  *LIST_ADD(&cubin->result->entries) = (CompiledEntry){
      .symbol = must(strdup(name)), .synchronizes = true, .may_vary = true, .pins_lines = true};
}

static void add_variable(Cubin *cubin, const char *name, const GElf_Sym *symbol) {
  GElf_Shdr header;
  const char *section = section_name(cubin, elf_getscn(cubin->elf, symbol->st_shndx), &header);
  if (!section || *name == '$' || starts_with(name, "__unnamed")) return;
  bool is_constant = strcmp(section, ".nv.constant3") == 0;
  if (is_constant || starts_with(section, ".nv.global"))
    *LIST_ADD(&cubin->result->globals) = (CompiledGlobal){must(strdup(name)), .constant = is_constant};
}

static bool read_symbols(Cubin *cubin) {
  bool may_use_heap = false;
  GElf_Sym symbol;
  for (uint32_t i = 0; i < cubin->symbols->d_size / gelf_fsize(cubin->elf, ELF_T_SYM, 1, EV_CURRENT); i++) {
    const char *name = symbol_name(cubin, i, &symbol);
    if (!name) return damaged("a symbol has no name");
    int type = GELF_ST_TYPE(symbol.st_info);
    if (type == STT_OBJECT)
      add_variable(cubin, name, &symbol);
    else if (type == STT_FUNC && symbol.st_shndx == SHN_UNDEF)
      may_use_heap |= strcmp(name, "vprintf") != 0 && strcmp(name, "__assertfail") != 0;
    else if (type == STT_FUNC && symbol.st_other & SYMBOL_IS_KERNEL)
      add_kernel(cubin, name);
  }
  FOR_EACH(entry, cubin->result->entries) entry->uses_heap = may_use_heap;
  return true;
}

static CompiledEntry *entry_named(const Cubin *cubin, const char *symbol) {
  const json_t *number = symbol ? json_object_get(cubin->entries, symbol) : NULL;
  return number ? &cubin->result->entries.items[json_integer_value(number)] : NULL;
}

// One record of an .nv.info section, with the first words of its value.
typedef struct {
  int kind;
  uint32_t words[3];
} Attribute;

static bool note_parameter(CompiledEntry *entry, Attribute attribute) {
  size_t ordinal = (uint16_t)attribute.words[1];
  if (ordinal >= MOST_PARAMETERS_READ) return damaged("a kernel has too many parameters");
  while (entry->params.count <= ordinal) LIST_ADD(&entry->params);
  uint32_t size = attribute.kind == INFO_PARAMETER ? attribute.words[2] >> 18 : (uint16_t)attribute.words[2];
  entry->params.items[ordinal] =
      (CompiledParameter){.size = (int)size, .stored_through = true, .loaded_through = true};
  return true;
}

static bool note_threads(CompiledEntry *entry, Attribute attribute) {
  const uint32_t *extent = attribute.words;
  double threads = (double)extent[0] * extent[1] * extent[2];
  if (attribute.kind == INFO_MAX_THREADS) {
    entry->max_threads = threads < LARGEST_BLOCK ? (int)threads : LARGEST_BLOCK;
    return true;
  }
  if (threads < 1 || threads > LARGEST_BLOCK) return damaged("a kernel requires a block that cannot be");
  entry->block_x = (int)extent[0];
  entry->block_y = (int)extent[1];
  entry->block_z = (int)extent[2];
  return true;
}

static void note_usage(const Cubin *cubin, Attribute attribute) {
  GElf_Sym symbol;
  CompiledEntry *entry = entry_named(cubin, symbol_name(cubin, attribute.words[0], &symbol));
  if (entry)
    *(attribute.kind == INFO_REGISTERS ? &entry->registers : &entry->stack) = (int)attribute.words[1];
}

// `entry` is the kernel that the section is about, or NULL.
static bool note(const Cubin *cubin, CompiledEntry *entry, Attribute attribute) {
  switch (attribute.kind) {
  case INFO_PARAMETER:
  case INFO_LARGE_PARAMETER: return !entry || note_parameter(entry, attribute);
  case INFO_MAX_THREADS:
  case INFO_REQUIRED_THREADS: return !entry || note_threads(entry, attribute);
  case INFO_REGISTERS:
  case INFO_FRAME_SIZE: note_usage(cubin, attribute); return true;
  default: return true;
  }
}

static bool read_attributes(const Cubin *cubin, Elf_Scn *section, CompiledEntry *entry) {
  struct {
    uint8_t format, kind;
    uint16_t size; // of what follows; in the other formats, the value itself
  } head;
  const Elf_Data *data = elf_rawdata(section, NULL);
  if (!data || (data->d_size && !data->d_buf)) return damaged("a section cannot be read");
  const char *bytes = data->d_buf;
  for (size_t at = 0; at + sizeof head <= data->d_size;) {
    memcpy(&head, bytes + at, sizeof head);
    at += sizeof head;
    if (head.format != FORMAT_SIZED) continue;
    if (head.size > data->d_size - at) return damaged("an attribute runs past its section");
    Attribute attribute = {.kind = head.kind};
    memcpy(attribute.words, bytes + at,
           head.size < sizeof attribute.words ? head.size : sizeof attribute.words);
    if (!note(cubin, entry, attribute)) return false;
    at += head.size;
  }
  return true;
}

// If any kernel has an `extern __shared__` array, every kernel has this section. So an empty one is proof
// only of a module's one kernel.
static void note_shared(const Cubin *cubin, CompiledEntry *entry, uint64_t size) {
  if (cubin->architecture >= 90 && size >= RESERVED_SHARED) size -= RESERVED_SHARED;
  entry->shared = size < INT_MAX ? (int)size : INT_MAX;
  entry->dynamic_arrays = size == 0 && cubin->result->entries.count == 1;
}

static CompiledEntry *entry_after(const Cubin *cubin, const char *name, const char *prefix) {
  return starts_with(name, prefix) ? entry_named(cubin, name + strlen(prefix)) : NULL;
}

static bool read_sections(const Cubin *cubin) {
  GElf_Shdr header;
  for (Elf_Scn *section = NULL; (section = elf_nextscn(cubin->elf, section));) {
    const char *name = section_name(cubin, section, &header);
    CompiledEntry *sharing = entry_after(cubin, name, ".nv.shared.");
    if (sharing) note_shared(cubin, sharing, header.sh_size);
    if (!starts_with(name, ".nv.info")) continue;
    if (!read_attributes(cubin, section, entry_after(cubin, name, ".nv.info."))) return false;
  }
  return true;
}

static bool check_entries(const CompileResult *result) {
  FOR_EACH(entry, result->entries) {
    if (entry->registers <= 0) return damaged("a kernel is not described");
    FOR_EACH(param, entry->params) {
      if (!param->size) return damaged("a parameter is not described");
    }
  }
  return true;
}

bool cubin_survey(CompileResult *result, int architecture) {
  Cubin cubin = {.result = result, .entries = must(json_object())};
  if (elf_version(EV_CURRENT) != EV_NONE) cubin.elf = elf_memory(result->image.data, result->image.size);
  bool ok = read_header(&cubin, architecture) && find_symbols(&cubin) && read_symbols(&cubin) &&
            read_sections(&cubin) && check_entries(result);
  elf_end(cubin.elf);
  json_decref(cubin.entries);
  return ok;
}
