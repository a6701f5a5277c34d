#include "host/profile/architecture.h"

#include "host/base/failure.h"
#include "host/base/toolkit.h"

// As in nvml.h, which many toolkits lack. Each returns 0 on success.
typedef struct {
  int (*init)(void), (*shutdown)(void);
  int (*count)(unsigned *count);
  int (*device)(unsigned index, void **device);
  int (*capability)(void *device, int *major, int *minor);
} Nvml;

static int architecture_of_all(const Nvml *nvml) {
  unsigned count;
  if (nvml->count(&count) != 0) return 0;
  int common = 0;
  for (unsigned i = 0; i < count; i++) {
    void *device;
    int major, minor;
    if (nvml->device(i, &device) != 0 || nvml->capability(device, &major, &minor) != 0) return 0;
    if (common && common != 10 * major + minor) return 0;
    common = 10 * major + minor;
  }
  return common;
}

int common_architecture(void) {
  static const char *const symbols[] = {"nvmlInit_v2", "nvmlShutdown", "nvmlDeviceGetCount_v2",
                                        "nvmlDeviceGetHandleByIndex_v2",
                                        "nvmlDeviceGetCudaComputeCapability"};
  Nvml nvml;
  if (!library_open("libnvidia-ml.so.1", symbols, COUNT_OF(symbols), &nvml) || nvml.init() != 0) return 0;
  int common = architecture_of_all(&nvml);
  return nvml.shutdown() == 0 ? common : 0;
}
