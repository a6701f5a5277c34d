// A source with a `main`, as a program of its own.
#pragma once
#include "host/compile/job.h"
#include "host/compile/result.h"

// Compiles and links it, and sets the result's image. False, with the reason in the log, if either fails.
bool host_program_build(const CompileJob *job, CompileResult *result);
