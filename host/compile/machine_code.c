#include "host/compile/machine_code.h"

#include <gelf.h>
#include <string.h>

// The number of the function's section, or 0.
static size_t find_symbol(Elf *elf, const char *name, size_t *number) {
  GElf_Shdr header;
  GElf_Sym symbol;
  for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB) continue;
    Elf_Data *symbols = elf_getdata(section, NULL);
    for (*number = 0; gelf_getsym(symbols, (int)*number, &symbol); ++*number) {
      const char *own = elf_strptr(elf, header.sh_link, symbol.st_name);
      if (own && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && strcmp(own, name) == 0) return symbol.st_shndx;
    }
  }
  return 0;
}

bool machine_code_find(const char *cubin, size_t size, const char *symbol, MachineCode *found) {
  if (elf_version(EV_CURRENT) == EV_NONE) return false;
  Elf *elf = elf_memory((char *)cubin, size); // which only reads
  if (!elf) return false;
  GElf_Shdr header;
  size_t section = find_symbol(elf, symbol, &found->symbol);
  bool has_header = section && gelf_getshdr(elf_getscn(elf, section), &header);
  elf_end(elf);
  if (!has_header || header.sh_offset > size || header.sh_size > size - header.sh_offset) return false;
  found->code = cubin + header.sh_offset;
  found->size = header.sh_size;
  return true;
}
