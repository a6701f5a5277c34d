// From a linker's symbol back to its name in the source. The caller frees each name.
#pragma once
#include <stdbool.h>

#define SIGNATURE_PROBE "__culua_signature"
#define CONSTANTS_SECTION ".nv.constant3"

// "ns::sum<float, 256>" for a kernel's or a variable's symbol, as the source's global scope would write it.
char *names_as_written(const char *symbol);
// With its parameters; NULL for a symbol of C's.
char *symbol_demangle(const char *symbol);
// The parenthesis that opens them, or NULL.
char *signature_parameters(char *signature);

// Of a cubin: whether a section holds __device__ or __constant__ variables, and whether one is the compiler's
// own.
bool section_has_variables(const char *section);
bool symbol_is_literal(const char *symbol);
