// From return addresses to source lines, by the DWARF of a program or library.
#pragma once
#include <jansson.h>
#include <stdint.h>

// The calls that were under way at that address, innermost first: more than one where functions were inlined.
// Each is an object with `file`, `line` and, if known, the `name` of the calling function. It is empty if the
// file cannot be read, or has no lines for the address.
json_t *source_lines_at(const char *path, uint64_t return_address);
