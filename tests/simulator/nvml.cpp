// The simulated libnvidia-ml.
#include "card.hpp"
#include "settings.hpp"

#include <cstring>
#include <vector>

enum Status {
  SUCCESS = 0,
  INVALID_ARGUMENT = 2,
  NOT_SUPPORTED = 3,
  NO_PERMISSION = 4,
  NOT_FOUND = 6,
  TOO_SMALL = 7
};

struct Process {
  unsigned pid;
  unsigned long long memory;
  unsigned gpu_instance, compute_instance;
};

static char whole_card, slice;
constexpr unsigned FIRST_CLIENT = 100, FIRST_OTHER = 1000;

static bool refuses(const char *query) { return settings().refuses.find(query) != std::string::npos; }

static void add(std::vector<Process> &processes, unsigned first_pid, unsigned count) {
  for (unsigned i = 0; i < count; i++) processes.push_back({first_pid + i, 0, 0, 0});
}

static Status list(std::vector<Process> processes, unsigned *count, Process *listed) {
  if (settings().hides_processes) processes.clear();
  const unsigned room = *count;
  *count = processes.size();
  if (room < *count) return TOO_SMALL;
  std::copy(processes.begin(), processes.end(), listed);
  return SUCCESS;
}

extern "C" {

Status nvmlInit_v2() { return refuses("init") ? NO_PERMISSION : SUCCESS; }

Status nvmlShutdown() { return SUCCESS; }

Status nvmlSystemGetCudaDriverVersion_v2(int *version) {
  *version = settings().driver;
  return SUCCESS;
}

Status nvmlDeviceGetCount_v2(unsigned *count) {
  *count = 1;
  return SUCCESS;
}

Status nvmlDeviceGetHandleByIndex_v2(unsigned, void **device) {
  *device = &whole_card;
  return SUCCESS;
}

Status nvmlDeviceGetCudaComputeCapability(void *, int *major, int *minor) {
  *major = settings().arch / 10, *minor = settings().arch % 10;
  return SUCCESS;
}

Status nvmlDeviceGetHandleByUUID(const char *uuid, void **device) {
  *device = nullptr;
  if (strncmp(uuid, "GPU-ca", 6) == 0) *device = &whole_card;
  if (strncmp(uuid, "MIG-51", 6) == 0) *device = &slice;
  return *device ? SUCCESS : NOT_FOUND;
}

Status nvmlDeviceGetDeviceHandleFromMigDeviceHandle(void *device, void **parent) {
  *parent = &whole_card;
  return device == &slice ? SUCCESS : INVALID_ARGUMENT;
}

Status nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count, Process *listed) {
  const bool is_parent = settings().mig && device == &whole_card;
  if (refuses(is_parent ? "parent" : "processes")) return NO_PERMISSION;
  std::vector<Process> processes;
  // The first is the worker, or else the MPS server.
  add(processes, FIRST_OTHER, 1 + settings().others + (is_parent ? settings().mig_others : 0));
  if (settings().mps == 2) add(processes, FIRST_CLIENT, 1 + settings().mps_others);
  return list(processes, count, listed);
}

Status nvmlDeviceGetMPSComputeRunningProcesses_v3(void *, unsigned *count, Process *listed) {
  if (refuses("clients")) return NOT_SUPPORTED;
  std::vector<Process> processes;
  if (settings().mps) add(processes, FIRST_CLIENT, 1 + settings().mps_others);
  return list(processes, count, listed);
}

Status nvmlDeviceGetCurrentClocksThrottleReasons(void *device, unsigned long long *reasons) {
  enum { CLOCK_SETTING = 0x2, POWER_CAP = 0x4 };
  if (device == &slice) return INVALID_ARGUMENT;
  if (refuses("reasons")) return NOT_SUPPORTED;
  *reasons = (card::was_throttled_lately() ? POWER_CAP : 0) | (settings().locked < 1 ? CLOCK_SETTING : 0);
  return SUCCESS;
}

Status nvmlDeviceGetTotalEnergyConsumption(void *device, unsigned long long *millijoules) {
  if (device == &slice) return INVALID_ARGUMENT;
  *millijoules = card::joules() * 1000;
  return SUCCESS;
}
}
