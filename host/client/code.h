// Modules, and their kernels and variables.
#pragma once
#include "host/client/device.h"
#include "host/compile/pool.h"
#include "host/types/type.h"

typedef struct Module Module;

// Or a host function.
typedef struct {
  Module *module;
  const char *name, *symbol;
  size_t parameter_count, argument_words;
  Parameter *parameters;
  const Type **types;
  int static_shared, launch_bound, registers;
  int required_block[3];   // or zeros
  size_t scratch_pointers; // the last parameters, which a launch leaves out
  bool uses_dynamic_shared;
  bool has_unbounded_stack;
  bool fetches_1d, samples_1d; // it has a tex1Dfetch, and a tex1D
  Traits traits;
  bool is_suspect; // of storing through a pointer to const
  int max_threads; // once loaded
  Preferences preferences;
  Handle handle;
  HostSignature *signature; // of a host function,
  const Type *returns;      // and NULL unless it returns a number
} Kernel;

typedef struct {
  Module *module;
  const char *name, *symbol;
  Address address;
  size_t bytes;
  char *written; // what the script wrote, followed by a flag for each byte that it did; or NULL
} Variable;

struct Module {
  LIST_ENTRY(Module) link;
  Device *device;
  Compilation *compilation;
  Compilation *retargeted; // the same for another kind of device, or NULL
  Kernel *kernels;
  Variable *variables;
  size_t kernel_count, variable_count;
  bool is_builtin;
  bool is_used; // a kernel has been launched, or a variable looked at
  Remote loaded;
  Restorer restorer; // of the memory that a captured kernel's variables may point to
  // The same source built for the host, or NULL. Its `kernels` are host functions, nameless until asked for.
  Module *library;
  bool is_library;
  bool lives_in_library; // so that its kernels and the host functions share their variables
};
