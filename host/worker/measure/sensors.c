#include "host/worker/measure/sensors.h"

#include "host/worker/measure/evidence.h"
#include "host/worker/memory/clearing.h"
#include "host/worker/submit.h"

bool serve_watch(const Switch *request) {
  if (backend->sensors) backend->sensors->watch(request->on);
  return true;
}

bool serve_settle(const Settle *request) {
  if (request->times_host && backend->sensors && !backend->sensors->withdraw()) return false;
  clearing_wait();
  return true;
}

bool serve_conditions(const Plain *request) {
  (void)request;
  queue->reply.conditions = (Conditions){0};
  if (backend->sensors) backend->sensors->conditions(&queue->reply.conditions);
  return true;
}

typedef struct {
  Sampler *sampler;
  Work work;
} Counted;

static bool prepare_pass(void *context) {
  beat();
  return sampler_prepare(((Counted *)context)->sampler) && backend->sync(0);
}

static bool run_pass(void *context) { return submit_all(((Counted *)context)->work) && backend->sync(0); }

bool sensors_count(Sampler *sampler, Work work, size_t count, double *values) {
  Pass pass = {prepare_pass, run_pass, &(Counted){sampler, work}};
  if (!backend->sensors) return fail(FAILURE_ERROR, "reading counters needs a GPU");
  const Bytes *names = request_attachment();
  return names && backend->sensors->count(names->data, count, &pass, values);
}

bool sensors_explain(Sampler *sampler, Work work, size_t count, double seconds, Bytes *evidence) {
  const Bytes *names = request_attachment();
  if (!names) return false;
  Inspection inspection = {.pass = {prepare_pass, run_pass, &(Counted){sampler, work}},
                           .seconds = seconds,
                           .counters = names->data,
                           .counter_count = count};
  return evidence_gather(work, &inspection, evidence);
}
