// From linker symbols back to the names and types in the source.
#pragma once
#include "host/base/list.h"

#include <jansson.h>
#include <stdbool.h>

#define SIGNATURE_PROBE "__culua_signature"

// "ns::sum<float, 256>" for a kernel's or a variable's symbol, as the source's global scope would write it.
char *names_as_written(const char *symbol);
// The kernels that the source seems to declare `extern "C"`, by its text alone.
Texts names_of_c_kernels(const char *source);
// The spellings of a kernel's parameter types; none for an `extern "C"` symbol, which does not tell.
// Also takes the symbol of a variable template whose one argument is a kernel's type.
Texts names_of_parameter_types(const char *symbol);
// Whether the last template argument in one symbol is the address of the other.
bool names_end_in_address(const char *holder, const char *symbol);
// For a pointer to a built-in type: true of "float const*" and "const float *", but not "float *const".
bool names_point_to_const(const char *spelling);
