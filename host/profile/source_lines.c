#include "host/profile/source_lines.h"

#include "host/base/bytes.h"
#include "host/base/failure.h"
#include "host/compile/list.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  char *path;
  Dwarf *dwarf; // NULL if it has none
} Opened;

static LIST_OF(Opened) opened;

// They stay open, since reading one can mean unpacking it.
static Dwarf *dwarf_of(const char *path) {
  FOR_EACH(each, opened) {
    if (strcmp(each->path, path) == 0) return each->dwarf;
  }
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  Dwarf *dwarf = fd < 0 ? NULL : dwarf_begin(fd, DWARF_C_READ);
  if (fd >= 0 && !dwarf) close(fd);
  *LIST_ADD(&opened) = (Opened){must(strdup(path)), dwarf};
  return dwarf;
}

// clang writes no index of addresses, so each unit is asked.
static bool find_unit(Dwarf *dwarf, Dwarf_Addr address, Dwarf_Die *unit) {
  if (dwarf_addrdie(dwarf, address, unit) && dwarf_haspc(unit, address) > 0) return true;
  for (Dwarf_CU *each = NULL; dwarf_get_units(dwarf, each, &each, NULL, NULL, unit, NULL) == 0;)
    if (dwarf_haspc(unit, address) > 0) return true;
  return false;
}

static void add_call(json_t *calls, Dwarf_Die *unit, const char *file, Dwarf_Word line,
                     const char *function) {
  if (!file || !line) return;
  Dwarf_Attribute attribute;
  const char *folder = *file == '/' ? NULL : dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
  char *path = text_printf("%s%s%s", folder ? folder : "", folder ? "/" : "", file);
  json_t *name = function ? json_string_nocheck(function) : NULL;
  json_array_append_new(calls, must(json_pack("{so sI so*}", "file", json_string_nocheck(path), "line",
                                              (json_int_t)line, "name", name)));
  free(path);
}

static Dwarf_Word number_in(Dwarf_Die *die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value;
  return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

static const char *file_of_call(Dwarf_Die *unit, Dwarf_Die *inlined) {
  Dwarf_Files *files;
  if (dwarf_getsrcfiles(unit, &files, NULL) != 0) return NULL;
  return dwarf_filesrc(files, number_in(inlined, DW_AT_call_file), NULL, NULL);
}

typedef LIST_OF(Dwarf_Die) Functions;

// Adds those that hold the address, outermost first. A lambda's code is described within its function, though
// it lies outside, so all that has children is searched.
static bool find_functions(Dwarf_Die *parent, Dwarf_Addr address, int depth, Functions *functions) {
  enum { DEEPEST = 256 };
  Dwarf_Die die;
  if (depth > DEEPEST || dwarf_child(parent, &die) != 0) return false;
  do {
    int tag = dwarf_tag(&die);
    bool holds =
        (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) && dwarf_haspc(&die, address) > 0;
    if (holds) *LIST_ADD(functions) = die;
    if (!holds && tag == DW_TAG_inlined_subroutine) continue;
    if (find_functions(&die, address, depth + 1, functions) || holds) return true;
  } while (dwarf_siblingof(&die, &die) == 0);
  return false;
}

json_t *source_lines_at(const char *path, uint64_t return_address) {
  json_t *calls = must(json_array());
  Dwarf_Addr address = return_address - 1; // within the call's instruction
  Dwarf *dwarf = dwarf_of(path);
  Dwarf_Die unit;
  if (!dwarf || !find_unit(dwarf, address, &unit)) return calls;
  Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
  int first_line;
  if (!row || dwarf_lineno(row, &first_line) != 0) return calls;
  const char *file = dwarf_linesrc(row, NULL, NULL);
  Dwarf_Word line = first_line;
  Functions functions = {0};
  if (!find_functions(&unit, address, 0, &functions)) add_call(calls, &unit, file, line, NULL);
  for (size_t i = functions.count; i-- > 0;) {
    Dwarf_Die *function = &functions.items[i];
    add_call(calls, &unit, file, line, dwarf_diename(function));
    file = file_of_call(&unit, function);
    line = number_in(function, DW_AT_call_line);
  }
  free(functions.items);
  return calls;
}
