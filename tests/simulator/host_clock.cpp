// With the library preloaded, these take the place of the C library's clock, sleeps and timers.
#include "host_clock.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <ctime>
#include <dlfcn.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(function) reinterpret_cast<decltype(&function)>(dlsym(RTLD_NEXT, #function))

static std::atomic<bool> is_virtual;
static std::atomic<double> present;
static thread_local bool owns_time;
static time_t epoch;
// Lets a spin end, and is forgotten afterwards: how often one turns depends on the machine's load.
static thread_local long spun_nanoseconds;

static struct {
  sigevent action;
  double due = INFINITY;
} timer;

static double seconds_in(const timespec &time) { return time.tv_sec + time.tv_nsec * 1e-9; }

void host_clock::start() {
  timespec real;
  if (clock_gettime(CLOCK_MONOTONIC, &real) != 0) abort();
  epoch = real.tv_sec + 1;
  is_virtual = owns_time = true;
}

double host_clock::now() { return present; }

void host_clock::wait_until(double time) {
  present = std::max(now(), time);
  spun_nanoseconds = 0;
  if (now() < timer.due) return;
  timer.due = INFINITY;
  timer.action.sigev_notify_function(timer.action.sigev_value);
}

bool host_clock::wait_for_timer() {
  if (timer.due == INFINITY) return false;
  wait_until(timer.due);
  return true;
}

extern "C" int clock_gettime(clockid_t clock, timespec *time) noexcept {
  // Not through dlsym, which allocates on an old glibc: nvcc's allocator reads the clock as it starts.
  if (!is_virtual || clock != CLOCK_MONOTONIC) return syscall(SYS_clock_gettime, clock, time);
  if (owns_time) spun_nanoseconds += 2;
  const long nanoseconds = lround(present * 1e9) + spun_nanoseconds;
  *time = {epoch + nanoseconds / 1000000000, nanoseconds % 1000000000};
  return 0;
}

extern "C" int nanosleep(const timespec *time, timespec *left) {
  static const auto real = REAL(nanosleep);
  const timespec moment = {0, 500000}; // virtual time runs fast, and other threads must keep up
  const double waking = 55e-6;
  if (!owns_time) return real(is_virtual ? &moment : time, left);
  host_clock::spend(seconds_in(*time) + waking);
  return 0;
}

extern "C" int usleep(useconds_t microseconds) {
  const timespec time = {microseconds / 1000000, microseconds % 1000000 * 1000};
  return nanosleep(&time, nullptr);
}

// The worker has one timer, the gate's.
extern "C" int timer_create(clockid_t clock, sigevent *action, timer_t *made) noexcept {
  if (!owns_time) return REAL(timer_create)(clock, action, made);
  timer.action = *action;
  *made = &timer;
  return 0;
}

extern "C" int timer_settime(timer_t which, int flags, const itimerspec *time, itimerspec *old) noexcept {
  if (which != &timer) return REAL(timer_settime)(which, flags, time, old);
  const double seconds = seconds_in(time->it_value);
  timer.due = seconds ? present + seconds : INFINITY;
  return 0;
}

// With one core, the worker sleeps for its next request at once, and does not spin on a clock that stands.
extern "C" int sched_getaffinity(pid_t, size_t bytes, cpu_set_t *cores) noexcept {
  CPU_ZERO_S(bytes, cores);
  CPU_SET_S(0, bytes, cores);
  return 0;
}
