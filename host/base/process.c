#include "host/base/process.h"

#include "host/base/bytes.h"
#include "host/base/failure.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <sched.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

volatile sig_atomic_t process_interrupted;

enum { SPARE_DESCRIPTORS = 64 }; // above every descriptor that a worker is given

static int highest_descriptor(void) {
  DIR *open_now = opendir("/proc/self/fd");
  if (!open_now) return -1;
  long highest = 0;
  for (const struct dirent *each; (each = readdir(open_now));)
    highest = MAX(highest, strtol(each->d_name, NULL, 10));
  closedir(open_now);
  return (int)highest;
}

// posix_spawn_file_actions_addclosefrom_np needs glibc 2.34. This closes up to `end` at least, and a few more
// than are open, since another thread may open one before the worker starts.
static int close_from(posix_spawn_file_actions_t *actions, int first, int end) {
  enum { OPENED_MEANWHILE = 16 };
  int highest = highest_descriptor();
  if (highest < 0) return errno;
  end = MIN(MAX(end, highest + OPENED_MEANWHILE), getdtablesize());
  int error = 0;
  for (int fd = first; !error && fd < end; fd++) error = posix_spawn_file_actions_addclose(actions, fd);
  return error;
}

pid_t process_start_worker(const char *role, const char *setting, const int *fds, int count) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  int error = posix_spawn_file_actions_init(&actions) | posix_spawnattr_init(&attributes);
  error |= posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  // In two steps, because a source may be another's destination.
  int spare = SPARE_DESCRIPTORS;
  for (int i = 0; i < count; i++) spare = fds[i] >= spare ? fds[i] + 1 : spare;
  for (int i = 0; i < count; i++) error |= posix_spawn_file_actions_adddup2(&actions, fds[i], spare + i);
  for (int i = 0; i < count; i++) error |= posix_spawn_file_actions_adddup2(&actions, spare + i, i + 1);
  error |= close_from(&actions, count + 1, spare + count);
  error |= posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

  char parent[16];
  snprintf(parent, sizeof parent, "%d", getpid());
  char *arguments[] = {"culua", WORKER_FLAG, (char *)role, parent, NULL};
  Bytes environment = {0};
  for (char **each = environ; *each; each++) bytes_append(&environment, each, sizeof *each);
  bytes_append(&environment, (const char *[]){setting, NULL}, 2 * sizeof(char *));
  pid_t worker = -1;
  // Through /proc, so that a rebuild during a sweep cannot mix two versions.
  if (!error)
    error =
        posix_spawn(&worker, "/proc/self/exe", &actions, &attributes, arguments, (char **)environment.data);
  bytes_free(&environment);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (!error) return worker;
  failure_set(FAILURE_ERROR, "cannot start the %s worker: %s", role, strerror(error));
  return -1;
}

bool process_become_worker(pid_t parent) {
  sigset_t interrupt;
  sigemptyset(&interrupt);
  sigaddset(&interrupt, SIGINT);
  return sigprocmask(SIG_BLOCK, &interrupt, NULL) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
         prctl(PR_SET_NAME, "culua-worker") == 0 && (!parent || getppid() == parent);
}

int process_stop(pid_t worker) {
  int status = 0;
  kill(-worker, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(worker, &status, 0));
  return status;
}

bool process_has_ended(pid_t worker) {
  siginfo_t info = {0};
  return waitid(P_PID, worker, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == worker;
}

const char *process_fate(int status) {
  static _Thread_local char text[96];
  if (WIFSIGNALED(status))
    snprintf(text, sizeof text, "was killed by signal %d (%s)", WTERMSIG(status),
             strsignal(WTERMSIG(status)));
  else
    snprintf(text, sizeof text, "ended with status %d", WEXITSTATUS(status));
  return text;
}

int process_run(char *const arguments[], const char *log) {
  posix_spawn_file_actions_t actions;
  int error = posix_spawn_file_actions_init(&actions);
  error |= posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  error |= posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child;
  if (!error) error = posix_spawnp(&child, arguments[0], &actions, NULL, arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = -1;
  if (error)
    errno = error;
  else
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return status;
}

const char *process_path(void) {
  static char *path;
  if (!path) path = realpath("/proc/self/exe", NULL);
  return path ? path : "culua";
}

int process_cores(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

locale_t utf8_locale(void) {
  static locale_t utf8;
  if (!utf8) utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
  return utf8;
}

double clock_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static int remove_entry(const char *path, const struct stat *status, int flag, struct FTW *walk) {
  (void)status, (void)flag, (void)walk;
  return remove(path);
}

void remove_tree(const char *path) { nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS); }

char *scratch_folder(void) {
  const char *parent = getenv("TMPDIR");
  if (!parent || !*parent) parent = "/tmp";
  char *path = text_printf("%s/culua-XXXXXX", parent);
  if (mkdtemp(path)) return path;
  failure_set(FAILURE_ERROR, "cannot make a folder in %s: %m; set TMPDIR to a writable folder", parent);
  free(path);
  return NULL;
}

size_t host_memory_available(void) {
  Bytes text = {0};
  bytes_append_file(&text, "/proc/meminfo");
  const char *line = strstr(bytes_text(&text), "MemAvailable:");
  size_t bytes = line ? strtoull(line + strlen("MemAvailable:"), NULL, 10) << 10 : SIZE_MAX;
  bytes_free(&text);
  return bytes;
}
