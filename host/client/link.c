#include "host/client/link.h"

#include "host/base/process.h"
#include "host/client/pinned.h"
#include "host/client/waiting.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool make_room(Device *device, uint32_t bytes) {
  const Worker *worker = &device->worker;
  if (worker->posted + bytes - worker->served <= RING_BYTES) return true;
  return worker_wait(device, worker->posted + bytes - RING_BYTES + RING_BYTES / 8);
}

static bool enqueue(Device *device, const Request *request) {
  Worker *worker = &device->worker;
  // A request never wraps, and always leaves room behind it for the head of the padding.
  uint32_t to_end = RING_BYTES - worker->posted % RING_BYTES;
  uint32_t padding = request->size + sizeof(Request) > to_end ? to_end : 0;
  if (!make_room(device, padding + request->size)) return false;
  char *ring = worker->queue->ring;
  if (padding) *(Request *)(ring + RING_BYTES - to_end) = (Request){.size = padding, .kind = REQUEST_PADDING};
  worker->posted += padding;
  memcpy(ring + worker->posted % RING_BYTES, request, request->size);
  worker->posted += request->size;
  cursor_advance(&worker->queue->posted, worker->posted);
  return true;
}

static bool start_process(Worker *worker, DeviceChoice choice) {
  int fds[] = {-1, -1, worker->queue_file, pinned_file()};
  if (fds[3] < 0) return fail_errno("shared memory");
  if (!output_open(&worker->output, fds)) return false;
  snprintf(worker->queue->backend, sizeof worker->queue->backend, "%s", choice.backend);
  worker->queue->sanitize = choice.sanitize;
  // By default OpenMP's idle threads spin for milliseconds, which on a busy machine stalls each launch.
  worker->process = process_start_worker("device", "GOMP_SPINCOUNT=1000", fds, COUNT_OF(fds));
  if (worker->process > 0) return true;
  output_close(&worker->output, NULL);
  return false;
}

static bool start_worker(Device *device) {
  Worker *worker = &device->worker;
  worker->queue_file = memfd_create("culua-queue", MFD_CLOEXEC);
  if (worker->queue_file < 0) return fail_errno("shared memory");
  if (ftruncate(worker->queue_file, sizeof(Queue)) == 0)
    worker->queue = queue_map(worker->queue_file, 0, sizeof(Queue));
  else
    (void)fail_errno("shared memory");
  if (worker->queue && start_process(worker, device->choice)) return true;
  if (worker->queue) munmap(worker->queue, sizeof(Queue));
  close(worker->queue_file);
  *worker = (Worker){0};
  return false;
}

static bool start_and_describe(Device *device, bool opens_context) {
  if (!start_worker(device)) return false;
  if (!enqueue(device, MAKE_REQUEST(DESCRIBE, .ordinal = device->choice.ordinal))) return false;
  uint32_t described = link_ticket(device);
  if (opens_context && !enqueue(device, MAKE_REQUEST(OPEN))) return false;
  if (opens_context && !enqueue(device, MAKE_REQUEST(LIMIT, .values = device->limits))) return false;
  if (!worker_wait(device, described)) return false;
  device->worker.info = device->worker.queue->info;
  return true;
}

bool link_describe(Device *device) { return start_and_describe(device, false); }

bool link_open(Device *device) {
  if (device_is_running(device)) return true;
  if (!start_and_describe(device, true)) return false;
  toolkit_aim(device_need(&device->worker.info));
  if (!device->is_tracing) return true;
  return enqueue(device, MAKE_REQUEST(TRACE, .on = true)) && link_await(device, link_ticket(device));
}

void link_close(Device *device, const char *cause) {
  if (device_is_running(device)) worker_stop(device, cause, NULL);
}

bool link_await(Device *device, uint32_t ticket) {
  return worker_wait(device, ticket) && worker_collect_failure(device) && worker_check_deadline(device);
}

bool link_post(Device *device, const Request *request) {
  return recording_admits(&device->recording, request->kind) && link_open(device) && enqueue(device, request);
}

bool link_post_work(Request *work, Origin origin, const char *kernel) {
  Device *device = origin.device;
  if (!link_open(device) || !worker_collect_failure(device)) return false;
  if (device->recording.is_on && !recording_count(&device->recording, work)) return false;
  work->stream = origin.stream;
  work->site = origin.site;
  if (kernel) suspects_add(&device->worker.suspects, kernel, origin.site, is_host_call(work));
  device->worker.is_busy = true;
  return enqueue(device, work);
}

const Reply *link_call(Device *device, const Request *request) {
  if (!link_post(device, request) || !link_await(device, link_ticket(device))) return NULL;
  return &device->worker.queue->reply;
}

const Reply *link_call_when_idle(Device *device, const Request *request) {
  if (!recording_admits(&device->recording, request->kind) || !link_sync(device)) return NULL;
  return link_call(device, request);
}

const Reply *link_call_with(Device *device, const Request *request, const Bytes *attached, Bytes *answer) {
  const Worker *worker = &device->worker;
  if (!link_open(device)) return NULL;
  if (!queue_attach(worker->queue, worker->queue_file, attached->data, attached->size)) return NULL;
  const Reply *reply = link_call(device, request);
  if (reply && answer && !queue_detach(worker->queue, worker->queue_file, answer)) return NULL;
  return reply;
}

void link_note_idle(Device *device) {
  Worker *worker = &device->worker;
  if (worker->suspects.count) output_forward(&worker->output);
  suspects_clear(&worker->suspects);
  worker->is_busy = false;
}

bool link_sync(Device *device) {
  if (device->worker.is_busy) {
    if (!link_call(device, MAKE_REQUEST(SYNC))) return false;
    link_note_idle(device);
  }
  return link_clean_up(device);
}

void link_defer(Device *device, const Request *cleanup) {
  bytes_append(&device->worker.deferred, cleanup, cleanup->size);
}

bool link_clean_up(Device *device) { return device_holds_cleanup(device) || link_force_clean_up(device); }

bool link_force_clean_up(Device *device) {
  Bytes *deferred = &device->worker.deferred;
  if (device->recording.is_on) return true;
  FOR_EACH_REQUEST(cleanup, work_in(deferred)) {
    if (!enqueue(device, cleanup)) return false;
  }
  bytes_clear(deferred);
  return true;
}
