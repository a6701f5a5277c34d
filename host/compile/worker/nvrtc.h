// One run of NVRTC. Only compile workers load the library.
#pragma once
#include "host/compile/job.h"
#include "host/compile/result.h"

// The others call it if need be.
bool nvrtc_load(void);
// The latest architecture that it knows and whose machine code the device runs, as 90 for sm_90; or 0.
int nvrtc_nearest_arch(int device);
// Fills the result's log, image, ptx, compiler_version, instances, headers and unsettled. With `debug` the
// image has DWARF. False, with the reason in the log, if it does not compile.
bool nvrtc_compile(const CompileJob *job, bool debug, CompileResult *result);

// Readies NVRTC for precompiled headers. Returns a text, which the caller frees, that is the same in two
// workers only if they can share one; or NULL if this worker can share none.
char *nvrtc_prepare_precompiling(void);
// Writes the job's precompiled header to `path`. Fills the result's log, headers and unsettled.
bool nvrtc_precompile(const CompileJob *job, bool debug, const char *path, CompileResult *result);
