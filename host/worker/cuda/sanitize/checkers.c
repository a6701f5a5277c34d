#include "host/worker/cuda/sanitize/checkers.h"

#include "host/base/process.h"
#include "host/base/toolkit.h"
#include "host/worker/backend.h"
#include "host/worker/cuda/sanitize/reports.h"
#include "host/worker/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define SKIP_OWN_KERNELS "--kernel-name-exclude", ("kns=" OWN_KERNELS)
#define ONE_REPORT "--print-limit", "1"

typedef struct {
  const char *tool, *options[10];
  int socket, log;
  Bytes said;
  bool in_lockstep; // of the order that it is at
} Checker;

// One mistake can alarm several tools, and the first of these names it best. initcheck must see culua's own
// kernels, or what they write would count as unwritten.
enum { MEMCHECK, SYNCCHECK, RACECHECK, INITCHECK };
static Checker checkers[CHECKER_COUNT] = {
    {"memcheck", .options = {SKIP_OWN_KERNELS, ONE_REPORT, "--report-api-errors", "no", "--padding", "4096"}},
    {"synccheck", .options = {SKIP_OWN_KERNELS, ONE_REPORT}},
    {"racecheck", .options = {SKIP_OWN_KERNELS, "--print-limit", "0"}},
    {"initcheck", .options = {ONE_REPORT, "--check-api-memory-access", "no"}},
};

static char *sanitizer; // its path

// fds[i] becomes its descriptor i + 1. It stays in the worker's process group, and so is killed with it.
_Noreturn static void become_sanitizer(const char **command, const int fds[3]) {
  enum { OUT_OF_THE_WAY = 64 };
  int moved[3];
  for (int i = 0; i < 3; i++) moved[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, OUT_OF_THE_WAY);
  for (int i = 0; i < 3; i++)
    if (dup2(moved[i], i + 1) < 0) _exit(EXIT_FAILURE);
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0) _exit(EXIT_FAILURE);
  execv(command[0], (char **)command);
  _exit(EXIT_FAILURE);
}

// Returns false at the end of the file.
static bool read_some(int fd, Bytes *text) {
  char block[4096];
  ssize_t count = TEMP_FAILURE_RETRY(read(fd, block, sizeof block));
  if (count > 0) bytes_append(text, block, count);
  return count > 0;
}

static bool refuse_for_lack(void) {
  return fail(FAILURE_FATAL,
              "on a GPU, --sanitize needs compute-sanitizer, from the CUDA toolkit, on the PATH; "
              "with --device cpu it does not");
}

static bool read_help(Bytes *help) {
  int ends[2];
  if (!sanitizer && !(sanitizer = toolkit_program("compute-sanitizer"))) return refuse_for_lack();
  if (pipe2(ends, O_CLOEXEC) != 0) return fail_errno("pipe");
  pid_t child = fork();
  if (!child)
    become_sanitizer((const char *[]){sanitizer, "--help", NULL}, (int[]){ends[1], ends[1], ends[1]});
  close(ends[1]);
  while (read_some(ends[0], help)) continue;
  close(ends[0]);
  if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, NULL, 0)) < 0) return fail_errno("fork");
  return strstr(bytes_text(help), "--tool") || refuse_for_lack();
}

static void write_command(const Checker *checker, Bytes *command) {
  // clang-format off
  const char *start[] = {
      sanitizer, "--tool", checker->tool, "--log-file", "/dev/stderr",
      "--show-backtrace", "device", "--check-exit-code", "no", "--max-connections", "256"};
  // clang-format on
  const char *program[] = {process_path(), WORKER_FLAG, "checker", "0", NULL};
  bytes_append(command, start, sizeof start);
  for (const char *const *option = checker->options; *option; option++)
    bytes_append(command, option, sizeof *option);
  bytes_append(command, program, sizeof program);
}

// What kernels print is shown by the worker, so a checker's copy goes nowhere.
static bool start(Checker *checker) {
  int sockets[2], log[2], nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  if (nowhere < 0 || pipe2(log, O_CLOEXEC) != 0 ||
      socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
    return fail_errno("cannot start compute-sanitizer");
  Bytes command = {0};
  write_command(checker, &command);
  pid_t child = fork();
  if (!child) become_sanitizer((const char **)command.data, (int[]){nowhere, log[1], sockets[1]});
  bytes_free(&command);
  close(nowhere);
  close(log[1]);
  close(sockets[1]);
  checker->socket = sockets[0];
  checker->log = log[0];
  return (child > 0 && fcntl(log[0], F_SETFL, O_NONBLOCK) == 0) ||
         fail_errno("cannot start compute-sanitizer");
}

// A checker that has ended shows when its answer is due.
static void send_order(Checker *checker, const Order *order, const void *following) {
  checker->in_lockstep = order->in_lockstep;
  if (write_all(checker->socket, order, sizeof *order))
    write_all(checker->socket, following, order->following);
}

// Returns false if the log has ended.
static bool read_log(Checker *checker) {
  errno = 0;
  while (read_some(checker->log, &checker->said)) continue;
  Bytes finding = {0};
  if (reports_find(bytes_text(&checker->said), checker->in_lockstep, &finding)) worker_fault(finding.data);
  return errno == EAGAIN;
}

// The log is read meanwhile, since a kernel that errs in every thread takes minutes to finish. A tool has
// written its report by the time that the checker's sync returns.
static bool await_answer(Checker *checker) {
  struct pollfd events[] = {{checker->socket, .events = POLLIN}, {checker->log, .events = POLLIN}};
  while (!events[0].revents) {
    if (TEMP_FAILURE_RETRY(poll(events, COUNT_OF(events), -1)) < 0) return fail_errno("poll");
    if (!read_log(checker)) events[1].fd = -1;
  }
  Answer answer;
  if (!read_all(checker->socket, &answer, sizeof answer))
    answer = (Answer){false, FAILURE_FAULT, "it has ended"};
  Bytes remarks = {0};
  reports_quote(bytes_text(&checker->said), &remarks);
  bool ok = answer.ok && !reports_tell_of_error(bytes_text(&checker->said));
  bytes_clear(&checker->said);
  if (!ok)
    failure_set(remarks.size ? FAILURE_FAULT : answer.kind, "under compute-sanitizer's %s: %s%s",
                checker->tool, answer.message, bytes_text(&remarks));
  bytes_free(&remarks);
  return ok;
}

static bool await_answers(size_t count) {
  bool ok = true;
  for (size_t i = 0; i < count; i++) ok = AND_CLEAN_UP(ok, await_answer(&checkers[i]));
  return ok;
}

bool checkers_start(int ordinal) {
  Bytes help = {0};
  bool ok = read_help(&help);
  if (strstr(bytes_text(&help), "--initcheck-address-space")) {
    checkers[INITCHECK].options[4] = "--initcheck-address-space";
    checkers[INITCHECK].options[5] = "all";
  }
  bytes_free(&help);
  signal(SIGPIPE, SIG_IGN);
  for (size_t i = 0; ok && i < CHECKER_COUNT; i++) {
    ok = start(&checkers[i]);
    if (ok) send_order(&checkers[i], &(Order){ORDER_OPEN, .address = ordinal}, NULL);
  }
  return ok;
}

bool checkers_await_start(void) { return await_answers(CHECKER_COUNT); }

static bool order_first(size_t count, const Order *order, const void *following) {
  for (size_t i = 0; i < count; i++) send_order(&checkers[i], order, following);
  return await_answers(count);
}

bool checkers_order(Order order, const void *following) {
  return order_first(CHECKER_COUNT, &order, following);
}

bool checkers_order_unnoticed(Order order, const void *following) {
  return order_first(INITCHECK, &order, following);
}
