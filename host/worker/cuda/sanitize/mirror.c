// A kernel runs in the worker only after the checkers have run it and found nothing. Results come from the
// worker alone, so nothing that a script can see happens twice.
#include "host/worker/cuda/sanitize/mirror.h"

#include "host/worker/cuda/backend.h"
#include "host/worker/cuda/sanitize/checkers.h"
#include "host/worker/cuda/sanitize/following.h"
#include "host/worker/findings.h"
#include "host/worker/modules.h"

#include <stdlib.h>
#include <string.h>

// Buffers lie apart, so that a pointer a little outside of one is known for that buffer's.
enum { MARGIN = 256 };

static const Backend *const gpu = &cuda_backend;

typedef struct {
  void *native, *module;
  char *symbol;
} Kernel;

static Bytes kernels;

// For a failure that leaves the checkers out of step with the worker.
static bool give_up(void) { return fail(FAILURE_FAULT, "%s", failure()->message); }

static bool describe(int ordinal, DeviceInfo *info) {
  if (!checkers_start(ordinal)) return fail(FAILURE_FATAL, "%s", failure()->message);
  return gpu->describe(ordinal, info);
}

static bool open_all(void) { return gpu->open() && checkers_await_start(); }

static bool allocate(size_t bytes, Address *address) {
  if (!gpu->allocate(bytes + 2 * (size_t)MARGIN, address)) return false;
  twin_add((Twin){*address, bytes, .margin = MARGIN});
  return true;
}

static bool release(Address address, size_t bytes) {
  return following_forget(address) ? gpu->release(address, bytes) : give_up();
}

static bool pin(void *memory, size_t bytes, Address *address) {
  if (!gpu->pin(memory, bytes, address)) return false;
  twin_add((Twin){*address, bytes, .host = memory});
  return true;
}

static bool allocate_host(size_t bytes, void **memory, Address *address) {
  if (!gpu->allocate_host(bytes, memory, address)) return false;
  twin_add((Twin){*address, bytes, .host = *memory});
  return true;
}

static bool forget_host(const void *memory) {
  const Twin *twin = (const Twin *)twins_all()->data;
  while (twin->host != memory) twin++;
  return following_forget(twin->original) || give_up();
}

static bool unpin(void *memory) { return forget_host(memory) && gpu->unpin(memory); }
static bool release_host(void *memory) { return forget_host(memory) && gpu->release_host(memory); }

static bool set_limits(LimitValues *values) {
  Order order = {ORDER_LIMIT, .following = sizeof *values};
  LimitValues wanted = *values;
  return gpu->limit(values) && (checkers_order(order, &wanted) || give_up());
}

static bool load(const void *image, size_t size, void **module) {
  if (!gpu->load(image, size, module)) return false;
  return checkers_order((Order){ORDER_LOAD, .module = (uintptr_t)*module, .following = size}, image) ||
         give_up();
}

static bool unload(void *module) {
  Kernel *kept = (Kernel *)kernels.data;
  FOR_EACH_IN(Kernel, kernel, &kernels) {
    if (kernel->module == module)
      free(kernel->symbol);
    else
      *kept++ = *kernel;
  }
  kernels.size = (char *)kept - kernels.data;
  twins_remove_variables((uintptr_t)module);
  if (!checkers_order((Order){ORDER_UNLOAD, .module = (uintptr_t)module}, NULL)) return give_up();
  return gpu->unload(module);
}

static bool find_function(void *module, const char *symbol, void **function, int *max_threads) {
  if (!gpu->function(module, symbol, function, max_threads)) return false;
  bytes_append(&kernels, &(Kernel){*function, module, must(strdup(symbol))}, sizeof(Kernel));
  return true;
}

static bool find_global(void *module, const char *symbol, Address *address, size_t *bytes) {
  if (!gpu->global(module, symbol, address, bytes)) return false;
  if (!*address || !*bytes || twin_at(*address)) return true;
  twin_add((Twin){*address, *bytes, .module = (uintptr_t)module, .is_followed = true});
  Order order = {ORDER_VARIABLE, .module = (uintptr_t)module, .address = *address,
                 .following = strlen(symbol)};
  return checkers_order(order, symbol) || give_up();
}

static bool mirror_copy(const Copy *copy) {
  if (!following_covers(copy->to)) return true;
  const Twin *source = twin_at(copy->from);
  bool is_on_device = source && !source->host;
  if (is_on_device && !following_covers(copy->from)) return following_pause();
  if (!following_resume()) return false;
  if (is_on_device) return checkers_order((Order){ORDER_WORK, .following = sizeof *copy}, copy);
  const char *from = source ? source->host + (copy->from - source->original) : (char *)(uintptr_t)copy->from;
  return gpu->sync(0) && following_upload(copy->to, from, copy->bytes);
}

static bool mirror_fill(const Fill *fill) {
  Order order = {ORDER_WORK, .following = sizeof *fill};
  if (!following_covers(fill->to)) return true;
  if (!following_resume()) return false;
  return fill->is_poison ? checkers_order_unnoticed(order, fill) : checkers_order(order, fill);
}

static bool order_launch(const Kernel *kernel, const Launch *launch) {
  const Function *function = function_of(launch);
  Order order = {ORDER_LAUNCH, .module = (uintptr_t)kernel->module};
  order.in_lockstep = function->traits.in_lockstep;
  order.bytes = sizeof *function + function->parameter_count * sizeof(Parameter);
  Bytes following = {0};
  bytes_append(&following, launch, launch->head.size);
  bytes_append(&following, function, order.bytes);
  bytes_printf(&following, "%s", kernel->symbol);
  order.following = following.size;
  bool ok = checkers_order(order, following.data);
  bytes_free(&following);
  return ok;
}

// Of culua's own kernels the checkers repeat only those that make data, since the others may read unwritten
// memory. Any that is not listed may restore buffers, or convert unwritten ones.
typedef enum { REPEATED, HARMLESS, OBSERVED } Treatment;

static Treatment treatment_of(const Kernel *kernel) {
  static const struct {
    const char *mangled;
    Treatment treatment;
  } known[] = {{"6random", REPEATED},        {"10fill_packs", REPEATED}, {"7nothing", HARMLESS},
               {"9summarize", HARMLESS},     {"7compare", HARMLESS},     {"4read", HARMLESS},
               {"12count_poison", HARMLESS}, {"5total", HARMLESS},       {"6normal", REPEATED}};
  if (!starts_with(kernel->symbol, OWN_KERNELS)) return REPEATED;
  for (size_t i = 0; i < COUNT_OF(known); i++)
    if (starts_with(kernel->symbol + strlen(OWN_KERNELS), known[i].mangled)) return known[i].treatment;
  return OBSERVED;
}

static bool launch_everywhere(const Launch *launch) {
  const Kernel *kernel = (const Kernel *)kernels.data;
  while (kernel->native != function_of(launch)->native) kernel++;
  Treatment treatment = treatment_of(kernel);
  if (treatment == OBSERVED && !following_pause()) return give_up();
  if (treatment != REPEATED) return gpu->submit(&launch->head);
  if (!following_resume() || !following_send_pinned()) return give_up();
  findings_blame(kernel->symbol, launch->head.site);
  bool was_checked = order_launch(kernel, launch);
  Failure trouble = *failure();
  // What also fails in the worker, as an assert does, is best told as it is without --sanitize.
  bool ran = gpu->submit(&launch->head) && gpu->sync(0);
  if (ran && !was_checked) return fail(FAILURE_FAULT, "%s", trouble.message);
  if (ran || failure()->kind != FAILURE_FAULT) findings_blame_nobody();
  return ran && following_note_pinned();
}

static bool submit(const Request *work) {
  if (is_host_call(work)) return following_pause() ? gpu->submit(work) : give_up();
  if (work->kind == REQUEST_LAUNCH) return launch_everywhere((const Launch *)work);
  if (work->kind == REQUEST_COPY && !mirror_copy((const Copy *)work)) return give_up();
  if (work->kind == REQUEST_FILL && !mirror_fill((const Fill *)work)) return give_up();
  return gpu->submit(work);
}

static void conditions(Conditions *found) {
  gpu->sensors->conditions(found);
  found->other_processes -= found->other_processes < CHECKER_COUNT ? found->other_processes : CHECKER_COUNT;
}

static bool refuse_counters(const char *names, size_t count, const Pass *pass, double *values) {
  (void)names, (void)count, (void)pass, (void)values;
  return fail(FAILURE_ERROR, "counters cannot be taken under --sanitize");
}

static bool refuse_trace(bool on) {
  return !on || fail(FAILURE_ERROR, "traces cannot be taken under --sanitize");
}

const Backend *mirror_backend(void) {
  static Backend mirror;
  static Sensors sensors;
  sensors = *gpu->sensors;
  sensors.conditions = conditions;
  sensors.count = refuse_counters;
  mirror = *gpu;
  mirror.describe = describe;
  mirror.open = open_all;
  mirror.allocate = allocate;
  mirror.release = release;
  mirror.pin = pin;
  mirror.unpin = unpin;
  mirror.allocate_host = allocate_host;
  mirror.release_host = release_host;
  mirror.limit = set_limits;
  mirror.load = load;
  mirror.unload = unload;
  mirror.function = find_function;
  mirror.global = find_global;
  mirror.submit = submit;
  mirror.trace = refuse_trace;
  mirror.sensors = &sensors;
  mirror.replay = NULL; // a graph's launches would not come through here
  return &mirror;
}
