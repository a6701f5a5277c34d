#include "host/observer/libraries.h"

#include "host/base/bytes.h"
#include "host/observer/settings.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

static int find_cupti(struct dl_phdr_info *object, size_t size, void *path) {
  (void)size;
  if (!starts_with(basename(object->dlpi_name), "libcupti")) return 0;
  *(const char **)path = object->dlpi_name;
  return 1;
}

// Two copies of CUPTI in one process would both hook the driver.
bool observer_open_cupti(const char *const *symbols, size_t count, void *functions) {
  const char *path = getenv(OBSERVER_CUPTI);
  dl_iterate_phdr(find_cupti, (void *)&path);
  return library_open(path ? path : "libcupti.so", symbols, count, functions);
}

bool observer_open_driver(const char *const *symbols, size_t count, void *functions) {
  return library_open("libcuda.so.1", symbols, count, functions);
}

bool observer_checked(CUptiResult status, const char *call) {
  if (status == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
    return fail(FAILURE_ERROR, "it has a profiler of its own, and CUDA allows only one; turn that one off");
  if (status == CUPTI_ERROR_NOT_INITIALIZED || status == CUPTI_ERROR_NOT_COMPATIBLE)
    return fail(FAILURE_ERROR,
                "CUPTI does not work with this driver; set CULUA_CUDA to a toolkit that is no newer");
  return status == CUPTI_SUCCESS || fail(FAILURE_ERROR, "%s failed with CUPTI's error %d", call, status);
}
