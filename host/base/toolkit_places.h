// Where CUDA toolkits may lie, and what each place holds.
#pragma once
#include "host/base/list.h"

#include <stdbool.h>

// What one place holds, which may be nothing. Wheels spread a toolkit over several folders.
typedef struct {
  int version;                         // as major * 100 + minor. Without NVRTC the minor is 0, or both are
  char *nvrtc;                         // the library file, or NULL
  const char *include;                 // the folder that has cuda.h, or else one that does not exist
  Texts includes, libraries, programs; // folders
  bool is_whole;                       // it has all the headers that kernels commonly include
  bool is_forced;                      // by CULUA_CUDA
} Toolkit;

// The toolkit at each place in order of preference, and NULL after the last. A place is looked at when it is
// first asked for, and the answer lasts. Safe on any thread.
const Toolkit *toolkit_at(size_t index);

// The path of "libcupti" or "nvcc" in this toolkit alone, which the caller frees; or NULL.
char *toolkit_own_library(const Toolkit *toolkit, const char *name);
char *toolkit_own_program(const Toolkit *toolkit, const char *name);

// The Python whose pip has installed culua, or NULL.
const char *toolkit_places_python(void);
// Any culua finds the wheels in this folder's cuda12 and cuda13, and the environment in its conda12.
const char *toolkit_places_user_folder(void);
