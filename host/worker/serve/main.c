#include "host/worker/serve/main.h"

#include "host/base/process.h"
#include "host/worker/loop.h"
#include "host/worker/measure/recording.h"
#include "host/worker/memory/strays.h"
#include "host/worker/memory/vigil.h"
#include "host/worker/printing.h"

#include <stdlib.h>
#include <string.h>

static double started;

bool serve_describe(const Describe *request) {
  bool ok = backend->describe(request->ordinal, &queue->info);
  toolkit_aim(device_need(&queue->info));
  if (queue->sanitize) queue->info.has_guards = false; // the sanitizer must see where buffers end
  queue->info.has_gate = backend->replay != NULL;
  queue->driver_seconds = clock_now() - started;
  return ok;
}

bool serve_open(const Plain *request) {
  (void)request;
  double start = clock_now();
  if (!backend->open()) return fail(FAILURE_FATAL, "%s", failure()->message);
  queue->context_seconds = clock_now() - start;
  return true;
}

bool serve_work(const void *request) { return recording_takes(request) || vigil_submit(request); }

bool serve_sync(const Sync *request) {
  return request->stream ? backend->sync(request->stream) : vigil_sync();
}

bool serve_limit(const Limits *request) {
  LimitValues values = request->values;
  if (backend->limit && !(backend->sync(0) && backend->limit(&values))) return false;
  if (backend->limit) printing_set_capacity(values.printf);
  queue->reply.limits = values;
  return true;
}

bool serve_elapsed(const Interval *request) {
  return backend->elapsed(request->start, request->stop, &queue->reply.elapsed);
}

bool serve_create(const Create *request) { return backend->create(request->kind, &queue->reply.created); }

bool serve_destroy(const Destroy *request) { return backend->destroy(request->kind, request->object); }

static void report(const Request *request) {
  bool is_fatal = ends_worker(failure()->kind);
  Stray stray = stray_take();
  if (atomic_load(&queue->failed) && !is_fatal) return;
  queue->stray = stray;
  queue->failure = *failure();
  queue->failure_site = request->site;
  if (is_fatal) worker_end();
  atomic_store(&queue->failed, true);
}

static bool dispatch(const Request *request) {
#define CALL_SERVER(KIND, ROLE, TYPE, server, ...)                                                           \
  case REQUEST_##KIND: return server((const TYPE *)request);
  switch (request->kind) {
    REQUESTS(CALL_SERVER) // NOLINT(bugprone-branch-clone): all work goes the same way
  default: return true;
  }
}

static void serve(const Request *request) {
#define ROLE_OF(KIND, ROLE, ...) ROLE_##ROLE,
  static const RequestRole roles[] = {REQUESTS(ROLE_OF)};
  if (request->kind == REQUEST_PADDING) return;
  RequestRole role = roles[request->kind];
  if (role != ROLE_WORK && request->kind != REQUEST_LOOP_STEP && !loop_interrupt(role == ROLE_CLEANUP))
    report(request);
  if (role != ROLE_CLEANUP && atomic_load_explicit(&queue->failed, memory_order_relaxed)) return;
  if (!dispatch(request)) report(request);
  if (role != ROLE_WORK) atomic_store_explicit(&queue->progress.percent, 0, memory_order_relaxed);
}

int device_worker_main(const BackendChoice *choices) {
  started = clock_now();
  if (!(queue = queue_map(WORKER_QUEUE_FD, 0, sizeof *queue))) return EXIT_FAILURE;
  while (strcmp(choices->plain->name, queue->backend) != 0) choices++;
  backend = queue->sanitize && choices->sanitized ? choices->sanitized() : choices->plain;
  if (!printing_open()) return EXIT_FAILURE;
  for (uint32_t served = 0, posted = 0;;) {
    for (bool spin = true; posted == served && (posted = atomic_load(&queue->posted.value)) == served;
         spin = false)
      cursor_wait(&queue->posted, served, 0, spin);
    const Request *request = (const Request *)(queue->ring + served % RING_BYTES);
    serve(request);
    served += request->size;
    cursor_advance(&queue->served, served);
  }
}
