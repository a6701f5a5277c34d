// Compiles on all cores. NVRTC scales across processes but not threads, so each thread here only tends a
// worker.
#pragma once
#include "host/compile/job.h"
#include "host/compile/result.h"

typedef struct Compilation Compilation;

// Takes what the job holds, and leaves it empty. Returns NULL if no NVRTC suits it.
Compilation *compilation_start(CompileJob *job);
// The result, good or bad, which lasts as long as the compilation. NULL if interrupted.
const CompileResult *compilation_wait(Compilation *compilation);
// Only once it has finished. A copy can be changed and started again.
const CompileJob *compilation_job(const Compilation *compilation);
Compilation *compilation_retain(Compilation *compilation);
// The last release cancels a compilation that has not finished. Takes NULL.
void compilation_release(Compilation *compilation);
// Ends the threads and their workers.
void pool_shutdown(void);
