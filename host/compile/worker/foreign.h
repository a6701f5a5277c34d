// The kernels and variables that the toolkit's libraries bring into a module. A CUB kernel comes with some
// 800 constants, each of which would be looked up on loading, and saved and compared in every timing.
#pragma once
#include "host/compile/result.h"

// These keep what the job names as an instance.
void foreign_drop_variables(CompileResult *result);
void foreign_drop_kernels(CompileResult *result);
