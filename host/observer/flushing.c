#include "host/observer/flushing.h"

#include "host/base/failure.h"
#include "host/observer/journal.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum { MILLISECOND = 1000000, SECOND = 1000 * MILLISECOND, PERIOD = 50 * MILLISECOND, PATIENCE = SECOND };

static Flush *flush;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // is held during a flush
static atomic_bool is_finished;
static pid_t owner; // a forked child has the handlers, and not the thread
static sem_t last_wish;
static uint64_t started, spent_after_waits;

static void *keep_flushing(void *unused) {
  while (!is_finished) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    long next = now.tv_nsec + PERIOD;
    struct timespec until = {now.tv_sec + next / SECOND, next % SECOND};
    bool is_last = sem_timedwait(&last_wish, &until) == 0;
    pthread_mutex_lock(&lock);
    flush(is_last);
    is_finished = is_last;
    pthread_mutex_unlock(&lock);
  }
  return unused;
}

// The wait has an end: interrupted code may hold a lock that the flush needs, and a kernel may never finish.
void flushing_finish(void) {
  if (getpid() != owner || sem_post(&last_wish) != 0) return;
  for (uint64_t end = journal_now() + PATIENCE; !is_finished && journal_now() < end;)
    nanosleep(&(struct timespec){.tv_nsec = MILLISECOND / 10}, NULL);
}

static void on_fatal_signal(int number) {
  struct sigaction current;
  // A later handler of the program's may call the one that it replaced. It then decides what follows.
  if (sigaction(number, NULL, &current) != 0 || current.sa_handler != on_fatal_signal) return;
  int saved = errno;
  flushing_finish();
  sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  raise(number);
  errno = saved;
}

static void catch_fatal_signals(void) {
  static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGILL,  SIGABRT,
                              SIGBUS, SIGFPE, SIGSEGV, SIGPIPE, SIGTERM};
  for (size_t i = 0; i < COUNT_OF(fatal); i++) {
    struct sigaction current;
    if (sigaction(fatal[i], NULL, &current) != 0 || current.sa_handler != SIG_DFL) continue;
    sigaction(fatal[i], &(struct sigaction){.sa_handler = on_fatal_signal, .sa_flags = SA_ONSTACK}, NULL);
  }
}

// With every signal blocked, so that none of the program's is handled there.
static bool start_thread(void) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread;
  bool has_started = pthread_create(&thread, NULL, keep_flushing, NULL) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return has_started;
}

bool flushing_start(Flush *given) {
  flush = given;
  started = journal_now();
  if (sem_init(&last_wish, 0, 0) != 0 || !start_thread()) return fail(FAILURE_ERROR, "cannot start a thread");
  owner = getpid();
  catch_fatal_signals();
  return true;
}

void flushing_after_wait(void) {
  enum { ONE_PART_IN = 100 };
  uint64_t start = journal_now();
  if (!flush || pthread_mutex_trylock(&lock) != 0) return;
  if (!is_finished && spent_after_waits < (start - started) / ONE_PART_IN) {
    flush(false);
    uint64_t end = journal_now();
    spent_after_waits += end - start;
    journal_span(PHASE_PROFILER, start, end);
  }
  pthread_mutex_unlock(&lock);
}

void flushing_after_fault(void) {
  if (!flush) return;
  pthread_mutex_lock(&lock);
  if (!is_finished) flush(true);
  pthread_mutex_unlock(&lock);
}
