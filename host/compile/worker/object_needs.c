#include "host/compile/worker/object_needs.h"

#include "host/base/bytes.h"
#include "host/base/failure.h"
#include "host/base/list.h"

#include <gelf.h>
#include <stdlib.h>

typedef struct {
  LIST_OF(size_t) users; // the sections that refer to it
  const char *lack;      // a missing symbol that it leads to
  bool runs_on_loading;
} Section;

typedef struct {
  Elf *elf;
  Section *sections;
  size_t section_count;
  Elf_Data *symbols, *wide_indices;
  size_t symbol_count, names;
} Object;

#define FOR_EACH_SECTION(section, header, object)                                                            \
  GElf_Shdr header;                                                                                          \
  for (Elf_Scn *section = NULL;                                                                              \
       (section = elf_nextscn((object)->elf, section)) && gelf_getshdr(section, &(header));)

static void find_tables(Object *object) {
  FOR_EACH_SECTION(section, header, object) {
    object->sections[elf_ndxscn(section)].runs_on_loading = header.sh_type == SHT_INIT_ARRAY;
    if (header.sh_type == SHT_SYMTAB_SHNDX) object->wide_indices = elf_getdata(section, NULL);
    if (header.sh_type != SHT_SYMTAB) continue;
    object->symbols = elf_getdata(section, NULL);
    object->symbol_count = header.sh_size / sizeof(GElf_Sym);
    object->names = header.sh_link;
  }
}

// Gives the symbol's name, and the number of the section that defines it or 0.
static size_t read_symbol(const Object *object, size_t number, const char **name) {
  GElf_Sym symbol;
  Elf32_Word wide = 0;
  *name = NULL;
  if (!gelf_getsymshndx(object->symbols, object->wide_indices, (int)number, &symbol, &wide)) return 0;
  *name = elf_strptr(object->elf, object->names, symbol.st_name);
  size_t index = symbol.st_shndx < SHN_LORESERVE ? symbol.st_shndx : wide;
  return index < object->section_count ? index : 0;
}

static void read_references(Object *object, const json_t *missing) {
  FOR_EACH_SECTION(section, header, object) {
    if (header.sh_type != SHT_RELA) continue;
    Section *user = &object->sections[header.sh_info];
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Rela reference;
    for (int i = 0; gelf_getrela(data, i, &reference); i++) {
      const char *name;
      size_t used = read_symbol(object, GELF_R_SYM(reference.r_info), &name);
      if (used)
        *LIST_ADD(&object->sections[used].users) = header.sh_info;
      else if (name && json_object_get(missing, name))
        user->lack = name;
    }
  }
}

static void pass_to_users(Object *object, const Section *section) {
  FOR_EACH(index, section->users) {
    Section *user = &object->sections[*index];
    if (user->lack) continue;
    user->lack = section->lack;
    pass_to_users(object, user);
  }
}

static json_t *needs_of(Object *object, const json_t *missing) {
  find_tables(object);
  read_references(object, missing);
  Section *end = object->sections + object->section_count;
  for (Section *section = object->sections; section < end; section++)
    if (section->lack) pass_to_users(object, section);
  json_t *needs = must(json_object());
  for (Section *section = object->sections; section < end; section++)
    if (section->lack && section->runs_on_loading)
      json_object_set_new_nocheck(needs, ON_LOADING, json_string_nocheck(section->lack));
  for (size_t i = 0; i < object->symbol_count; i++) {
    const char *name;
    const Section *section = &object->sections[read_symbol(object, i, &name)];
    if (section->lack && name && *name)
      json_object_set_new_nocheck(needs, name, json_string_nocheck(section->lack));
  }
  return needs;
}

json_t *object_needs(const char *path, const json_t *missing) {
  Bytes file = {0};
  Object object = {0};
  json_t *needs = NULL;
  if (bytes_append_file(&file, path) && elf_version(EV_CURRENT) != EV_NONE)
    object.elf = elf_memory(file.data, file.size);
  if (object.elf && elf_getshdrnum(object.elf, &object.section_count) == 0) {
    object.sections = must(calloc(object.section_count + 1, sizeof *object.sections));
    needs = needs_of(&object, missing);
  } else {
    failure_set(FAILURE_COMPILE, "cannot read the compiler's object file");
  }
  for (size_t i = 0; i < object.section_count; i++) free(object.sections[i].users.items);
  free(object.sections);
  elf_end(object.elf);
  bytes_free(&file);
  return needs;
}
