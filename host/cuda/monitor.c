// Asks NVML, on a thread of its own and only around measurements, since a query can take milliseconds.
#include "host/cuda/sensors.h"

#include "host/base/failure.h"
#include "host/base/process.h"
#include "host/base/toolkit.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

// As in nvml.h, which many toolkits lack.
static struct {
  int (*init)(void);
  int (*device_by_uuid)(const char *uuid, void **device);
  int (*processes)(void *device, unsigned *count, void *list);
  int (*clock_reasons)(void *device, unsigned long long *reasons);
  int (*energy)(void *device, unsigned long long *millijoules);
} nvml;
static const char *const symbols[] = {
    "nvmlInit_v2", "nvmlDeviceGetHandleByUUID", "nvmlDeviceGetComputeRunningProcesses_v3",
    "nvmlDeviceGetCurrentClocksThrottleReasons", "nvmlDeviceGetTotalEnergyConsumption"};
enum { NVML_SUCCESS = 0, NVML_INSUFFICIENT_SIZE = 7 };
enum { REASON_POWER = 0x4 | 0x80, REASON_HEAT = 0x20 | 0x40, REASON_HARDWARE = 0x8 };

enum { POLL_MICROSECONDS = 50000 };
static const double FRESH_SECONDS = 0.1, LINGER_SECONDS = 0.5;

typedef struct {
  unsigned processes;
  unsigned long long reasons;
} State;

static struct {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  void *device;
  bool started, unavailable, watching, has_reading;
  double polled_at, wanted_until;
  State latest, worst; // the second since the watch began
} monitor = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static State read_state(void *device) {
  State state = {0};
  int status = nvml.processes(device, &state.processes, NULL);
  if (status != NVML_SUCCESS && status != NVML_INSUFFICIENT_SIZE) state.processes = 0;
  if (nvml.clock_reasons(device, &state.reasons) != NVML_SUCCESS) state.reasons = 0;
  return state;
}

static void *poll_forever(void *unused) {
  void *device = NULL;
  bool ok = library_open("libnvidia-ml.so.1", symbols, COUNT_OF(symbols), &nvml) &&
            nvml.init() == NVML_SUCCESS && nvml.device_by_uuid(chosen.uuid, &device) == NVML_SUCCESS;
  for (;; usleep(POLL_MICROSECONDS)) {
    pthread_mutex_lock(&monitor.lock);
    while (clock_now() > monitor.wanted_until) pthread_cond_wait(&monitor.changed, &monitor.lock);
    pthread_mutex_unlock(&monitor.lock);
    State state = ok ? read_state(device) : (State){0};
    pthread_mutex_lock(&monitor.lock);
    monitor.device = device;
    monitor.unavailable = !ok;
    monitor.has_reading = true;
    monitor.polled_at = clock_now();
    monitor.latest = state;
    monitor.worst.reasons |= state.reasons;
    if (state.processes > monitor.worst.processes) monitor.worst.processes = state.processes;
    pthread_cond_broadcast(&monitor.changed);
    pthread_mutex_unlock(&monitor.lock);
    if (!ok) return unused;
  }
}

void monitor_watch(bool on) {
  pthread_t thread;
  pthread_mutex_lock(&monitor.lock);
  monitor.watching = on;
  monitor.wanted_until = on ? INFINITY : clock_now() + LINGER_SECONDS;
  monitor.has_reading = clock_now() - monitor.polled_at < FRESH_SECONDS;
  monitor.worst = monitor.has_reading ? monitor.latest : (State){0};
  if (!monitor.started) monitor.unavailable = pthread_create(&thread, NULL, poll_forever, NULL) != 0;
  monitor.started = true;
  pthread_cond_broadcast(&monitor.changed);
  pthread_mutex_unlock(&monitor.lock);
}

// Returns with the lock held.
static bool await_reading(void) {
  pthread_mutex_lock(&monitor.lock);
  while (monitor.watching && !monitor.has_reading && !monitor.unavailable)
    pthread_cond_wait(&monitor.changed, &monitor.lock);
  return monitor.has_reading && !monitor.unavailable;
}

void monitor_conditions(Conditions *conditions) {
  conditions->is_known = await_reading();
  State worst = monitor.worst;
  pthread_mutex_unlock(&monitor.lock);
  conditions->other_processes = worst.processes ? worst.processes - 1 : 0;
  snprintf(conditions->throttled_by, sizeof conditions->throttled_by, "%s",
           worst.reasons & REASON_HEAT       ? "heat"
           : worst.reasons & REASON_POWER    ? "the power limit"
           : worst.reasons & REASON_HARDWARE ? "the hardware"
                                             : "");
}

bool monitor_energy(double *joules_so_far) {
  unsigned long long millijoules;
  bool ok = await_reading();
  void *device = monitor.device;
  pthread_mutex_unlock(&monitor.lock);
  if (!ok || nvml.energy(device, &millijoules) != NVML_SUCCESS)
    return fail(FAILURE_ERROR,
                "measuring energy needs the driver's NVML library, and a GPU that has a meter");
  *joules_so_far = (double)millijoules / 1000;
  return true;
}
