// From linker symbols back to the names and types in the source.
#pragma once
#include <jansson.h>

// "ns::sum<float, 256>" for a kernel's or a variable's symbol, as the source's global scope would write it.
json_t *names_in_source(const char *symbol);
// The spellings of a kernel's parameter types; NULL for an `extern "C"` symbol, which has none.
json_t *names_of_parameter_types(const char *symbol);
