#include "host/profile/launches.h"

#include "host/base/failure.h"

#include <stdlib.h>

void launches_add_call(Launches *launches, const CallRecord *call) {
  *LIST_ADD(&launches->made) = (Launch){call->correlation, call->site};
}

static void add_unfinished(Launches *launches, const KernelRecord *kernel) {
  enum { MOST_STREAMS = 64 };
  FOR_EACH(first, launches->unfinished) {
    if (first->work.stream != kernel->work.stream) continue;
    if (kernel->work.correlation < first->work.correlation) *first = *kernel;
    return;
  }
  if (launches->unfinished.count < MOST_STREAMS) *LIST_ADD(&launches->unfinished) = *kernel;
}

static void add_total(Total *total, Total more) {
  total->count += more.count;
  total->time += more.time;
  if (more.longest <= total->longest) return;
  total->longest = more.longest;
  total->longest_correlation = more.longest_correlation;
}

void launches_add_kernel(Launches *launches, const KernelRecord *kernel) {
  if (!has_times(kernel->work)) return add_unfinished(launches, kernel);
  *LIST_ADD(&launches->timed) = kernel->work.correlation;
  while (launches->by_shape.count <= kernel->shape) (void)LIST_ADD(&launches->by_shape);
  uint64_t time = kernel->work.end - kernel->work.start;
  add_total(&launches->by_shape.items[kernel->shape], (Total){1, time, time, kernel->work.correlation});
}

typedef struct {
  Total total;
  uint64_t untimed, shapes;
  uint64_t calls, longest_call; // outside graphs; the second counts from 1, or is 0
  Definition site, shape;       // its first, and the one that took most time
} Kernel;

static void sum_shapes(const Launches *launches, const Journal *journal, Kernel *kernels) {
  const Total *totals = launches->by_shape.items;
  for (Definition shape = 0; shape < launches->by_shape.count; shape++) {
    if (!totals[shape].count) continue;
    Kernel *kernel = &kernels[shape_in(journal, shape)->kernel];
    add_total(&kernel->total, totals[shape]);
    if (!kernel->shapes++ || totals[shape].time > totals[kernel->shape].time) kernel->shape = shape;
  }
}

static int compare_words(const void *left, const void *right) {
  uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
  return (a > b) - (a < b);
}

static void sum_calls(Launches *launches, const Journal *journal, Kernel *kernels) {
  size_t count = launches->timed.count;
  if (count) qsort(launches->timed.items, count, sizeof(uint32_t), compare_words);
  FOR_EACH(launch, launches->made) {
    Kernel *kernel = &kernels[site_in(journal, launch->site)->kernel];
    if (!kernel->site) kernel->site = launch->site;
    kernel->calls++;
    if (launch->correlation == kernel->total.longest_correlation) kernel->longest_call = kernel->calls;
    if (!count ||
        !bsearch(&launch->correlation, launches->timed.items, count, sizeof(uint32_t), compare_words))
      kernel->untimed++;
  }
}

static json_t *describe_kernels(Launches *launches, const Journal *journal) {
  Kernel *kernels = must(calloc(journal->definitions.count + 1, sizeof *kernels)); // by name
  sum_shapes(launches, journal, kernels);
  sum_calls(launches, journal, kernels);
  json_t *list = must(json_array());
  for (Definition name = 1; name <= journal->definitions.count; name++) {
    const Kernel *kernel = &kernels[name];
    if (!kernel->total.count && !kernel->untimed) continue;
    uint64_t in_shape = kernel->shape ? launches->by_shape.items[kernel->shape].time : 0;
    json_array_append_new(
        list,
        must(json_pack("{so sI sf sI sI so sf so so sI}", "name", describe_kernel_name(journal, name),
                       "count", (json_int_t)kernel->total.count, "seconds", (double)kernel->total.time * 1e-9,
                       "untimed", (json_int_t)kernel->untimed, "shapes", (json_int_t)kernel->shapes, "shape",
                       describe_shape(journal, kernel->shape), "seconds_in_shape", (double)in_shape * 1e-9,
                       "site", describe_site(journal, kernel->site), "symbol", describe_text(journal, name),
                       "longest_launch", (json_int_t)kernel->longest_call)));
  }
  free(kernels);
  return list;
}

static Definition site_of(const Launches *launches, uint32_t correlation) {
  FOR_EACH(launch, launches->made) {
    if (launch->correlation == correlation) return launch->site;
  }
  return 0;
}

static json_t *describe_unfinished(const Launches *launches, const Journal *journal) {
  json_t *list = must(json_array());
  FOR_EACH(kernel, launches->unfinished) {
    uint32_t correlation = kernel->work.correlation;
    json_array_append_new(list, must(json_pack("{sI so so}", "order", (json_int_t)correlation, "shape",
                                               describe_shape(journal, kernel->shape), "site",
                                               describe_site(journal, site_of(launches, correlation)))));
  }
  return list;
}

void launches_describe(Launches *launches, const Journal *journal, json_t *process) {
  json_object_set_new(process, "kernels", describe_kernels(launches, journal));
  json_object_set_new(process, "unfinished", describe_unfinished(launches, journal));
  free(launches->made.items);
  free(launches->timed.items);
  free(launches->by_shape.items);
  free(launches->unfinished.items);
  *launches = (Launches){0};
}
