// One run of nvcc, for sources that have host code.
#pragma once
#include "host/compile/job.h"
#include "host/compile/result.h"

// In the job's folder, after the compile of a library. The second is there only if device code was linked.
#define NVCC_OBJECT "unit.o"
#define NVCC_LINKED_OBJECT "linked.o"

// As nvrtc_compile, but for the instances. The job for a library leaves objects, and no image.
bool nvcc_compile(const CompileJob *job, bool debug, CompileResult *result);
// After the survey of the PTX: sets the instances, and drops the kernels of the toolkit's libraries.
void nvcc_sort_out(const CompileJob *job, CompileResult *result);
// Whether the flags ask for device code that must be linked.
bool nvcc_is_relocatable(const CompileJob *job);
