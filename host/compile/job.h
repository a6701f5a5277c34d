// What is to be compiled, and how. A new field needs a line in job.c, and is then part of the cache's key.
#pragma once
#include "host/base/toolkit.h"
#include "host/compile/schema.h"

typedef struct {
  char *name; // the source's path, or what messages call it
  Bytes source;
  NamedTexts defines;
  Texts switched_off;  // names of the defines that are false
  Texts include;       // folders
  Texts first_headers; // included before the source
  Texts flags;
  Texts instances;  // of templates, as expressions
  char *compiler;   // "nvrtc", "nvcc", or NULL for whichever takes the source
  Texts host_flags; // for the host's compiler, one word each
  Texts link_flags; // for a library
  bool cache;
  bool watch; // for --sanitize

  char *arch;
  bool own_arch;     // the script chose it, so it stays if the device changes
  char *device;      // the name of the one that it is for, or NULL
  char *device_arch; // or NULL
  int driver;        // the major version of CUDA that the device's driver is for, or 0
  NamedTexts codes; // what the flags ask for: "sm_86" or "compute_80", and the "sm_80" that it is compiled as
  bool translate;   // for the CPU device

  bool describe;      // give names and types, and no code
  char *probe;        // a type to describe, as the one parameter of PROBE_KERNEL; or NULL
  bool describes_all; // also what only the code of kernels brings about, which takes far longer
  bool library;       // give a shared object with the host code, and host_functions

  bool is_binary;        // the source is a cubin, a fatbin or PTX
  NamedTexts signatures; // of its kernels, by name; "" stands for its only one
  bool disassemble;      // give the source, a cubin, as text in the log

  // Set by the pool.
  Texts local_headers;        // the paths that #include lines lead to now: a new header may shadow an old one
  NamedTexts toolkit_headers; // the path of each that the user includes
  char *folder;               // to work in; it alone is NULL when the key is made

  // Set by the worker.
  bool probes_signatures; // some instances are of SIGNATURE_PROBE
  bool is_hollow;         // the source is from hollow_source
  int precompiled_length; // of the #include lines, at the start of the source, that are precompiled; or 0
  char *precompiled;      // the file that holds them, once it is made
  char *machine;          // the architecture of the machine code, which may be newer than `arch`
} CompileJob;

extern const Schema job_schema;

CompileJob job_copy(const CompileJob *job);
void job_free(CompileJob *job);
ToolkitNeed job_need(const CompileJob *job);
