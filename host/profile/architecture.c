#include "host/profile/architecture.h"

#include "host/base/failure.h"

// As in nvml.h, which many toolkits lack. Each returns 0 on success.
typedef struct {
  int (*init)(void), (*shutdown)(void);
  int (*count)(unsigned *count);
  int (*device)(unsigned index, void **device);
  int (*capability)(void *device, int *major, int *minor);
  int (*driver)(int *version);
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

ToolkitNeed common_need(void) {
  static const char *const symbols[] = {"nvmlInit_v2",
                                        "nvmlShutdown",
                                        "nvmlDeviceGetCount_v2",
                                        "nvmlDeviceGetHandleByIndex_v2",
                                        "nvmlDeviceGetCudaComputeCapability",
                                        "nvmlSystemGetCudaDriverVersion_v2"};
  Nvml nvml;
  ToolkitNeed need = {0};
  int version;
  if (!library_open("libnvidia-ml.so.1", symbols, COUNT_OF(symbols), &nvml) || nvml.init() != 0) return need;
  if (nvml.driver(&version) == 0) need = (ToolkitNeed){architecture_of_all(&nvml), version / 1000};
  return nvml.shutdown() == 0 ? need : (ToolkitNeed){0};
}
