#include "host/profile/program.h"

#include "host/base/bytes.h"
#include "host/base/failure.h"
#include "host/base/process.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_replaced(const char *setting, const char *const *settings) {
  size_t length = strcspn(setting, "=") + 1;
  for (; *settings; settings++)
    if (strncmp(*settings, setting, length) == 0) return true;
  return false;
}

static Bytes environment_with(const char *const *settings) {
  Bytes list = {0};
  for (char **each = environ; *each; each++)
    if (!is_replaced(*each, settings)) bytes_append(&list, each, sizeof *each);
  for (; *settings; settings++) bytes_append(&list, settings, sizeof *settings);
  bytes_append(&list, settings, sizeof *settings);
  return list;
}

// Returns an error's number, or 0.
static int spawn(const Program *program, const sigset_t *mask, pid_t *child) {
  sigset_t ignored_by_culua;
  sigemptyset(&ignored_by_culua);
  sigaddset(&ignored_by_culua, SIGXFSZ);
  posix_spawnattr_t attributes;
  int error = posix_spawnattr_init(&attributes);
  if (error) return error;
  error |= posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  error |= posix_spawnattr_setsigdefault(&attributes, &ignored_by_culua);
  error |= posix_spawnattr_setsigmask(&attributes, mask);
  Bytes environment = environment_with(program->settings);
  if (!error)
    error = posix_spawnp(child, program->path, NULL, &attributes, (char *const *)program->arguments,
                         (char **)environment.data);
  bytes_free(&environment);
  posix_spawnattr_destroy(&attributes);
  return error;
}

static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
static volatile pid_t running;

// What the terminal sends has reached the program already.
static void pass_on(int number, siginfo_t *origin, void *context) {
  (void)context;
  int saved = errno;
  if (origin->si_code != SI_KERNEL && origin->si_pid != running) kill(running, number);
  errno = saved;
}

// The signals are blocked until now, and the program is reaped only once they no longer go to its number.
static bool await(pid_t child, const sigset_t *mask, Ending *ending) {
  struct sigaction passing = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO}, before[COUNT_OF(passed_on)];
  running = ending->pid = child;
  for (size_t i = 0; i < COUNT_OF(passed_on); i++) sigaction(passed_on[i], &passing, &before[i]);
  pthread_sigmask(SIG_SETMASK, mask, NULL);
  siginfo_t unused;
  TEMP_FAILURE_RETRY(waitid(P_PID, child, &unused, WEXITED | WNOWAIT));
  ending->end = clock_now();
  for (size_t i = 0; i < COUNT_OF(passed_on); i++) sigaction(passed_on[i], &before[i], NULL);
  return TEMP_FAILURE_RETRY(waitpid(child, &ending->status, 0)) == child;
}

bool program_run(const Program *program, Ending *ending) {
  sigset_t held, mask;
  sigemptyset(&held);
  for (size_t i = 0; i < COUNT_OF(passed_on); i++) sigaddset(&held, passed_on[i]);
  pthread_sigmask(SIG_BLOCK, &held, &mask);
  pid_t child;
  ending->start = clock_now();
  int error = spawn(program, &mask, &child);
  if (!error) return await(child, &mask, ending);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  errno = error;
  return false;
}
