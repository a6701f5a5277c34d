// What a compile gives. A new field needs a line in result.c, and then reaches the cache and Lua.
#pragma once
#include "host/compile/schema.h"

typedef struct {
  json_t *type;          // as type_described takes it
  bool is_const;         // it points to const
  char *name, *spelling; // as the source has them; NULL unless the debug information was read

  // From the PTX, and not set for a job that only describes.
  int size;
  bool stored_through, loaded_through;

  // Of a host function.
  bool is_stream;    // a cudaStream_t or CUstream
  bool by_reference; // `type` is what it refers to, and is_const tells of that unless it is a pointer
} CompiledParameter;

typedef LIST_OF(CompiledParameter) CompiledParameters;

// A kernel.
typedef struct {
  char *symbol, *name;
  CompiledParameters params;
  int registers;
  int shared, stack, spills;   // in bytes
  int max_threads;             // from __launch_bounds__, or 0
  int dynamic_arrays;          // how many of the result's dynamic_shared it uses
  bool synchronizes;           // a thread waits for others of its block or warp
  bool lockstep;               // its warps pass values through volatile shared memory
  bool may_vary;               // from run to run: it has the makings of a race
  bool pins_lines;             // it may ask the cache to evict some last
  bool uses_heap;              // false only if no call can lead there
  bool unbounded_stack;        // it recurses, or may
  bool uses_textures;          // or surfaces
  bool fetches_1d, samples_1d; // with tex1Dfetch, and with tex1D

  // Only of binaries.
  int block_x, block_y, block_z; // the one shape that it can be launched with, or 0
  int scratch_pointers;          // how many of the last parameters a launch leaves out, and are null
  bool lacks_types;              // of some parameters, so it cannot be launched
} CompiledEntry;

// A __device__ or __constant__ variable.
typedef struct {
  char *symbol, *name;
  bool constant;
} CompiledGlobal;

typedef struct {
  char *symbol;
  json_t *type;
} DescribedVariable;

// One that the user's own files define.
typedef struct {
  char *name, *symbol;
  CompiledParameters params;
  json_t *returns;     // NULL for void
  bool returns_error;  // a cudaError_t
  bool returns_status; // another library's enum, in which 0 is success
  char *refusal;       // why it cannot be called, and the remedy; or NULL
} CompiledHostFunction;

// A file that the compiler read.
typedef struct {
  char *path, *hash;
  bool is_system; // it is the toolkit's, or the host compiler's
} HeaderRead;

typedef struct {
  bool ok; // if not, the log tells why, and nothing else counts
  Bytes log;
  double seconds;
  char *compiler;         // "nvrtc" or "nvcc"
  char *compiler_version; // "12.9"
  char *arch;             // of the machine code

  Bytes image; // what the device loads
  Bytes ptx;
  LIST_OF(CompiledEntry) entries;
  LIST_OF(CompiledGlobal) globals;
  Texts dynamic_shared;                         // the symbols of `extern __shared__` arrays
  NamedTexts instances;                         // each expression's symbol
  LIST_OF(DescribedVariable) variables;         // for a job that describes
  LIST_OF(CompiledHostFunction) host_functions; // for a library, whose entries have no types

  LIST_OF(HeaderRead) headers;
  bool unsettled;        // one of them changed during the compile, so this must not be cached
  bool cached;           // it came from there
  bool used_precompiled; // headers
} CompileResult;

extern const Schema result_schema, compiled_parameter_schema, compiled_entry_schema, compiled_global_schema;

// NULL if there is none.
CompiledEntry *result_entry(const CompileResult *result, const char *symbol);
void result_free(CompileResult *result);
