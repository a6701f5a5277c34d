// Linking the objects that nvcc_compile left with the CUDA libraries that they use.
#pragma once
#include "host/compile/job.h"

// For tool_run. It only warns of symbols that nothing defines.
Texts linker_command(const CompileJob *job, const char *output);
// The set of those symbols, from its log.
json_t *linker_undefined(const char *log);
// Adds the driver to the command if it defines some of the set, and leaves there what is really missing.
bool linker_add_driver(Texts *command, json_t *undefined, Bytes *log);
