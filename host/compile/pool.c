#include "host/compile/pool.h"

#include "host/base/failure.h"
#include "host/base/process.h"
#include "host/base/toolkit.h"
#include "host/compile/cache.h"
#include "host/compile/includes.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

typedef struct {
  pthread_t thread;
  pid_t worker; // or 0
  int socket;
  const Toolkit *toolkit; // of its last job
  bool cancelled;
} Tender;

struct Compilation {
  TAILQ_ENTRY(Compilation) link;
  CompileJob job;
  CompileResult result;
  int references;
  Tender *tender; // while running; it frees an abandoned compilation
  bool done, is_awaited;
};

enum { MOST_TENDERS = 64, WAIT_SLICE_NS = 20 * 1000 * 1000 };

static struct {
  pthread_mutex_t lock; // of all that is here, and of each compilation's and tender's state
  pthread_cond_t queued, finished;
  TAILQ_HEAD(, Compilation) waiting;
  int unfinished, running, count;
  bool closing;
  Tender tenders[MOST_TENDERS];
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .queued = PTHREAD_COND_INITIALIZER,
          .finished = PTHREAD_COND_INITIALIZER,
          .waiting = TAILQ_HEAD_INITIALIZER(pool.waiting)};

static void destroy(Compilation *compilation) {
  job_free(&compilation->job);
  result_free(&compilation->result);
  free(compilation);
}

static bool start_worker(Tender *tender) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return fail_errno("socketpair");
  // A precompiled header holds addresses, so workers can share one only if theirs are not random. This
  // thread's children inherit that. Where it is refused, they do without.
  personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE);
  // Parsing large headers touches hundreds of megabytes, which goes a tenth faster in huge pages.
  pid_t worker = process_start_worker("compile", "GLIBC_TUNABLES=glibc.malloc.hugetlb=1",
                                      (int[]){STDERR_FILENO, STDERR_FILENO, ends[1]}, 3);
  close(ends[1]);
  if (worker < 0) {
    close(ends[0]);
    return false;
  }
  pthread_mutex_lock(&pool.lock);
  tender->worker = worker;
  tender->socket = ends[0];
  if (tender->cancelled) kill(-worker, SIGKILL);
  pthread_mutex_unlock(&pool.lock);
  return true;
}

static int stop_worker(Tender *tender) {
  pthread_mutex_lock(&pool.lock);
  pid_t worker = tender->worker;
  tender->worker = 0;
  pthread_mutex_unlock(&pool.lock);
  if (!worker) return 0;
  close(tender->socket);
  return process_stop(worker);
}

static bool exchange(Tender *tender, Compilation *compilation) {
  if (tender->toolkit != toolkit()) stop_worker(tender); // a process has room for one NVRTC
  tender->toolkit = toolkit();
  bool was_idle = tender->worker;
  if (!was_idle && !start_worker(tender)) return false;
  errno = 0;
  if (schema_send(&job_schema, &compilation->job, tender->socket) &&
      schema_receive(&result_schema, &compilation->result, tender->socket))
    return true;
  // These two mean that the job was never read: the worker died while idle, which is no fault of the job's.
  bool is_untaken = errno == EPIPE || errno == ECONNRESET;
  int status = stop_worker(tender);
  if (was_idle && is_untaken) return exchange(tender, compilation);
  return fail(FAILURE_COMPILE, "the compiler %s", process_fate(status));
}

static bool ask_worker(Tender *tender, Compilation *compilation) {
  CompileJob *job = &compilation->job;
  // Any compiler but NVRTC needs a folder. It is made here, so that it goes even if the worker is killed.
  job->folder = scratch_folder();
  bool has_folder = job->folder != NULL;
  if (!has_folder && (job->translate || job->library || job->is_binary)) return false;
  if (!has_folder) job->folder = must(strdup("/"));
  bool ok = exchange(tender, compilation);
  if (has_folder) remove_tree(job->folder);
  free(job->folder);
  job->folder = NULL;
  return ok;
}

static void compile(Tender *tender, Compilation *compilation) {
  CompileJob *job = &compilation->job;
  CompileResult *result = &compilation->result;
  toolkit_aim(job_need(job));
  if (!job->is_binary) includes_survey(job);
  Digest key = cache_key(job);
  if (job->cache && cache_load(&key, result))
    result->cached = true;
  else if (!ask_worker(tender, compilation))
    bytes_printf(&result->log, "%s", failure()->message);
  else if (job->cache && result->ok && !result->unsettled)
    cache_store(&key, result);
}

static void *tend(void *argument) {
  Tender *tender = argument;
  pthread_mutex_lock(&pool.lock);
  while (!pool.closing) {
    Compilation *compilation = TAILQ_FIRST(&pool.waiting);
    if (!compilation || (pool.running >= process_cores() && !compilation->is_awaited)) {
      pthread_cond_wait(&pool.queued, &pool.lock);
      continue;
    }
    TAILQ_REMOVE(&pool.waiting, compilation, link);
    compilation->tender = tender;
    pool.running++;
    tender->cancelled = false;
    pthread_mutex_unlock(&pool.lock);
    compile(tender, compilation);
    pthread_mutex_lock(&pool.lock);
    compilation->tender = NULL;
    compilation->done = true;
    pool.unfinished--;
    pool.running--;
    if (!compilation->references) destroy(compilation);
    pthread_cond_broadcast(&pool.finished);
    if (!tender->cancelled) continue;
    pthread_mutex_unlock(&pool.lock);
    stop_worker(tender); // it may have answered just before it was killed
    pthread_mutex_lock(&pool.lock);
  }
  pthread_mutex_unlock(&pool.lock);
  stop_worker(tender);
  return NULL;
}

static void add_tender(void) {
  // Signals are the main thread's, and a write to a dead worker must only fail.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  Tender *tender = &pool.tenders[pool.count];
  if (pthread_create(&tender->thread, NULL, tend, tender) == 0) pool.count++;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

Compilation *compilation_start(CompileJob *job) {
  Compilation *compilation = must(calloc(1, sizeof *compilation));
  compilation->job = *job;
  *job = (CompileJob){0};
  compilation->references = 1;
  if (!toolkit_for(job_need(&compilation->job))) {
    destroy(compilation);
    return NULL;
  }
  pthread_mutex_lock(&pool.lock);
  TAILQ_INSERT_TAIL(&pool.waiting, compilation, link);
  if (++pool.unfinished > pool.count && pool.count < process_cores() && pool.count < MOST_TENDERS)
    add_tender();
  pthread_cond_signal(&pool.queued);
  pthread_mutex_unlock(&pool.lock);
  if (pool.count) return compilation;
  compilation_release(compilation);
  failure_set(FAILURE_ERROR, "cannot start a thread to compile on");
  return NULL;
}

const CompileJob *compilation_job(const Compilation *compilation) { return &compilation->job; }

const CompileResult *compilation_wait(Compilation *compilation) {
  pthread_mutex_lock(&pool.lock);
  // What the script waits for goes first, and on one worker more than there are cores if all are busy.
  if (!compilation->done && !compilation->tender) {
    TAILQ_REMOVE(&pool.waiting, compilation, link);
    TAILQ_INSERT_HEAD(&pool.waiting, compilation, link);
    compilation->is_awaited = true;
    if (pool.running == pool.count && pool.count <= process_cores() && pool.count < MOST_TENDERS)
      add_tender();
    pthread_cond_signal(&pool.queued);
  }
  while (!compilation->done && !process_interrupted) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + WAIT_SLICE_NS) / 1000000000;
    until.tv_nsec = (until.tv_nsec + WAIT_SLICE_NS) % 1000000000;
    pthread_cond_timedwait(&pool.finished, &pool.lock, &until);
  }
  bool done = compilation->done;
  pthread_mutex_unlock(&pool.lock);
  if (!done) failure_set(FAILURE_INTERRUPT, "interrupted");
  return done ? &compilation->result : NULL;
}

Compilation *compilation_retain(Compilation *compilation) {
  pthread_mutex_lock(&pool.lock);
  compilation->references++;
  pthread_mutex_unlock(&pool.lock);
  return compilation;
}

static void cancel(Tender *tender) {
  tender->cancelled = true;
  if (tender->worker) kill(-tender->worker, SIGKILL);
}

void compilation_release(Compilation *compilation) {
  if (!compilation) return;
  pthread_mutex_lock(&pool.lock);
  if (--compilation->references == 0 && compilation->tender) {
    cancel(compilation->tender);
  } else if (compilation->references == 0) {
    if (!compilation->done) {
      TAILQ_REMOVE(&pool.waiting, compilation, link);
      pool.unfinished--;
    }
    destroy(compilation);
  }
  pthread_mutex_unlock(&pool.lock);
}

void pool_shutdown(void) {
  pthread_mutex_lock(&pool.lock);
  pool.closing = true;
  for (int i = 0; i < pool.count; i++) cancel(&pool.tenders[i]);
  pthread_cond_broadcast(&pool.queued);
  pthread_mutex_unlock(&pool.lock);
  for (; pool.count; pool.count--) pthread_join(pool.tenders[pool.count - 1].thread, NULL);
}
