// What a test can choose. Each is read from SIMULATED_ and its name in capitals. Times are in seconds.
#pragma once
#include <cstdlib>
#include <string>

inline const char *setting_text(const std::string &name) {
  const char *text = getenv(("SIMULATED_" + name).c_str());
  return text ? text : "";
}

inline double setting(const char *name, double otherwise) {
  const char *text = setting_text(name);
  return *text ? atof(text) : otherwise;
}

struct Settings {
  unsigned seed = setting("SEED", 1);
  int arch = setting("ARCH", 90);
  int driver = setting("DRIVER", 13000);    // the version of CUDA that it is for
  bool registers = setting("REGISTERS", 1); // host memory that the program has mapped
  int gpus = setting("GPUS", 1);
  int taken_gpu = setting("TAKEN_GPU", -1); // which refuses a context

  double tick = setting("TICK", 32e-9);
  double jitter = setting("JITTER", 1);            // as a multiple of an H100's
  double host_delay = setting("HOST_DELAY", 3e-6); // of a call that queues work
  bool blocks = setting("BLOCKS", 0);              // in every launch, as under CUDA_LAUNCH_BLOCKING

  bool recovers = setting("RECOVERS", 1); // from throttling
  double locked = setting("LOCKED", 1);   // the highest clock, as a share of the nominal one

  double transfer_rate = setting("TRANSFER_RATE", 2.8e12); // bytes a second that a fill or copy writes
  double clearing_rate = setting("CLEARING_RATE", 325e9);  // of freed memory

  std::string refuses = setting_text("REFUSES"); // any of NVML's: init processes reasons parent clients
  bool hides_processes = setting("HIDES_PROCESSES", 0); // as from another PID namespace
  unsigned others = setting("OTHERS", 0);
  bool mig = setting("MIG", 0);
  unsigned mig_others = setting("MIG_OTHERS", 0); // processes on the other slices
  int mps = setting("MPS", 0);                    // 2 if clients are listed as compute processes too
  unsigned mps_others = setting("MPS_OTHERS", 0);
};

inline const Settings &settings() {
  static const Settings all;
  return all;
}
