#include "host/worker/measure/plan.h"

#include "host/worker/host_functions.h"
#include "host/worker/submit.h"

#include <string.h>

// Long work is cut into graphs of this many requests. It has many divisors, so that a loop's pieces come out
// alike.
enum { GRAPH_REQUESTS = 840 };

static bool is_on_one_stream(Work work) {
  FOR_EACH_REQUEST(request, work) {
    if (request->stream != work.first->stream) return false;
  }
  return true;
}

// A graph starts when the one before it has ended. So work on several streams is cut only where they join
// anyway.
static const Request *end_of_piece(Work rest, bool cuts_anywhere) {
  size_t count = 0;
  FOR_EACH_REQUEST(request, rest) {
    if (count++ >= GRAPH_REQUESTS && (cuts_anywhere || !request->stream)) return request;
  }
  return rest.end;
}

static bool build_graphs(Plan *plan) {
  Work all = work_in(&plan->requests), previous = {all.first, all.first};
  void *graph = NULL;
  bool cuts_anywhere = is_on_one_stream(all);
  while (previous.end && previous.end < all.end) {
    Work piece = {previous.end, end_of_piece((Work){previous.end, all.end}, cuts_anywhere)};
    bool alike = work_bytes(piece) == work_bytes(previous) &&
                 memcmp(piece.first, previous.first, work_bytes(piece)) == 0;
    if (!alike && !backend->replay->build(piece, false, &graph)) return false;
    bytes_append(&plan->graphs, &graph, sizeof graph);
    previous = piece;
  }
  return true;
}

static Plan empty_plan(Work work, size_t repeats) {
  return (Plan){.repeats = repeats,
                .operations = count_device_operations(work) * repeats,
                .host_way = host_way_of(work)};
}

void plan_build_direct(Plan *plan, Work work, size_t repeats) {
  *plan = empty_plan(work, repeats);
  plan->direct_launches = plan->operations;
  while (repeats--) {
    FOR_EACH_REQUEST(request, work) {
      if (!is_operation(request)) continue;
      Request *copy = memcpy(bytes_extend(&plan->requests, request->size), request, request->size);
      copy->stream = 0;
    }
  }
}

bool plan_build(Plan *plan, Work work, size_t repeats) {
  *plan = empty_plan(work, repeats);
  if (plan->operations == 1) {
    plan_build_direct(plan, work, 1);
    return true;
  }
  while (repeats--) bytes_append(&plan->requests, work.first, work_bytes(work));
  if (plan->host_way == HOST_CAPTURED) return !backend->replay || build_graphs(plan);
  plan->direct_launches = plan->operations;
  return true;
}

bool plan_submit(const Plan *plan) {
  if (!plan->graphs.size) return submit_all(work_in(&plan->requests));
  FOR_EACH_IN(void *, graph, &plan->graphs) {
    if (!backend->replay->launch(*graph)) return false;
  }
  return true;
}

bool plan_free(Plan *plan) {
  bool ok = true;
  void *previous = NULL;
  FOR_EACH_IN(void *, graph, &plan->graphs) {
    if (*graph != previous) ok = AND_CLEAN_UP(ok, backend->replay->destroy(*graph));
    previous = *graph;
  }
  bytes_free(&plan->graphs);
  bytes_free(&plan->requests);
  return ok;
}
