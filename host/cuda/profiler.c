#include "host/cuda/profiler.h"

#include <stdlib.h>

static __typeof__(cuptiGetResultString) *describe;

bool cupti_open(const char *const *symbols, size_t count, void *functions) {
  char *found = toolkit_library("libcupti");
  const char *path = found ? found : "libcupti.so";
  bool ok = library_open(path, (const char *[]){"cuptiGetResultString"}, 1, &describe) &&
            library_open(path, symbols, count, functions);
  free(found);
  return ok || fail(FAILURE_ERROR, "traces and counters need the CUDA toolkit's CUPTI library: %s",
                    failure()->message);
}

bool cupti_checked(CUptiResult status, const char *call) {
  const char *name;
  if (status == CUPTI_SUCCESS) return true;
  if (status == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
    return fail(
        FAILURE_ERROR,
        "no permission to read the GPU's counters: run as root, or have the administrator load the nvidia "
        "module with NVreg_RestrictProfilingToAdminUsers=0");
  if (status == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
    return fail(FAILURE_ERROR, "traces and counters cannot be taken under another profiler or --sanitize");
  return fail(FAILURE_ERROR, "%s failed: %s", call,
              describe(status, &name) == CUPTI_SUCCESS ? name : "unknown error");
}
