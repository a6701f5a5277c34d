// Loaded modules and their kernels. Their handles are pointers to these.
#pragma once
#include "host/worker/regions.h"

typedef struct {
  void *native;               // of a library, NULL until one of its kernels or variables is asked for
  void *library;              // or NULL
  Bytes functions, variables; // of Function * and of Region *
} LoadedModule;

typedef struct {
  void *native; // a HostFunction, if the module is a library and this is no kernel
  LoadedModule *module;
  Traits traits;
  bool is_builtin, has_suspect_parameter, is_host;
  uint32_t parameter_count;
  uint32_t name; // from trace_name
  Parameter parameters[];
} Function;

static inline const Function *function_of(const Launch *launch) {
  return (const Function *)(uintptr_t)launch->function;
}

// Those of any of its kernels. Work on streams of its own may vary.
Traits traits_of(Work work);
// For a backend's `submit`: returns what its `function` gave, and points `arguments` at each argument.
void *launch_unpack(const Launch *launch, void *arguments[MOST_PARAMETERS]);
