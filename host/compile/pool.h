// Compiles on all cores. NVRTC scales across processes but not threads, so each thread here only tends a
// worker.
#pragma once
#include "host/compile/packet.h"

typedef struct Compilation Compilation;

// Takes `info`, which packet.h describes. Returns NULL if there is no NVRTC.
Compilation *compilation_start(json_t *info, const char *source, size_t size);
// The result, good or bad, which lasts as long as the compilation. NULL if interrupted.
const Packet *compilation_wait(Compilation *compilation);
// The same job once more, with `changes`, which it takes, made to its info.
Compilation *compilation_repeat(const Compilation *compilation, json_t *changes);
// The info of a finished compilation's job.
const json_t *compilation_job(const Compilation *compilation);
Compilation *compilation_retain(Compilation *compilation);
// The last release cancels a compilation that has not finished. Takes NULL.
void compilation_release(Compilation *compilation);
// Ends the threads and their workers.
void pool_shutdown(void);

// For a job that asks for it: turns NVRTC's result into what another kind of device can load.
typedef bool (*Translate)(const Packet *job, Packet *result);
// The compile worker's whole life.
int compile_worker_main(Translate translate);
enum { COMPILE_WORKER_SOCKET = 3 };
