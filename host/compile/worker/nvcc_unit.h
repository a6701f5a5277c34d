// A job as the files that nvcc is given, and what it made of them.
#pragma once
#include "host/compile/job.h"
#include "host/compile/result.h"
#include "host/compile/worker/source_folder.h"

#define NVCC_UNIT UNIT_FOLDER "/culua-unit.cu"
#define NVCC_HOST_OPTIONS "host-options"
#define NVCC_SHIELDS "shields"
#define INSTANCE_TAG "__culua_instance"

// Writes those two files, and the wrappers that hide the job's defines from the toolkit's headers.
bool nvcc_unit_write(const CompileJob *job);
// Sets the result's instances from its entries and globals. An instance of a host function has none.
void nvcc_unit_find_instances(const CompileJob *job, CompileResult *result);
