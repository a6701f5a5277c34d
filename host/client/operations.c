#include "host/client/operations.h"

#include "host/client/builtins.h"
#include "host/client/link.h"
#include "host/client/transfer.h"
#include "host/types/number.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { PACK = 16, MOST_PARTIALS = 2048 };

bool operation_copy(Address to, Address from, size_t bytes, Origin origin) {
  return !bytes || link_post_work(MAKE_REQUEST(COPY, .to = to, .from = from, .bytes = bytes), origin, NULL);
}

static bool fill_words(Address to, size_t count, const void *pattern, size_t width, Origin origin) {
  Fill fill = {REQUEST(FILL, Fill), to, count, .width = width};
  memcpy(&fill.pattern, pattern, width);
  return link_post_work(&fill.head, origin, NULL);
}

bool operation_poison(Address to, size_t bytes, Origin origin) {
  Fill fill = {REQUEST(FILL, Fill), to, bytes, .width = 1, .is_poison = true, .pattern = 0xFF};
  return !bytes || link_post_work(&fill.head, origin, NULL);
}

// --sanitize does not watch culua's own kernels, so a fill tells it what one is about to write.
static bool announce_write(Address to, size_t bytes, Origin origin) {
  return !origin.device->choice.sanitize || !bytes || fill_words(to, bytes, "", 1, origin);
}

static bool fill_one(Address to, const char *element, size_t size, Origin origin) {
  size_t width = (to | size) % 4 ? 1 : 4;
  for (size_t at = 0; at < size; at += width)
    if (!fill_words(to + at, 1, element + at, width, origin)) return false;
  return true;
}

static bool fill_packs(Address to, size_t packs, const char *element, size_t size, Origin origin) {
  uint64_t arguments[4] = {to, packs};
  for (size_t at = 0; at < PACK; at += size) memcpy((char *)&arguments[2] + at, element, size);
  const Kernel *kernel = builtin_kernel(origin.device, NULL, "fill_packs");
  return kernel && announce_write(to, packs * PACK, origin) &&
         builtin_launch(kernel, shape_for_streaming(&origin.device->worker.info, packs * PACK), arguments,
                        origin);
}

bool operation_fill(Address to, size_t count, const void *element, size_t size, Origin origin) {
  size_t bytes = count * size, done = size;
  if (!bytes) return true;
  for (size_t width = 1; width <= 4 && (to | size) % width == 0; width *= 2)
    if (memcmp(element, (const char *)element + width, size - width) == 0)
      return fill_words(to, bytes / width, element, width, origin);
  bool in_packs = PACK % size == 0 && to % PACK == 0 && bytes >= PACK;
  if (in_packs) done = bytes / PACK * PACK;
  if (!(in_packs ? fill_packs(to, bytes / PACK, element, size, origin) : fill_one(to, element, size, origin)))
    return false;
  for (; done < bytes; done *= 2)
    if (!operation_copy(to + done, to, done < bytes - done ? done : bytes - done, origin)) return false;
  return true;
}

// Of a kernel whose first arguments are where to write, and how many elements.
static bool generate(const Type *scalar, const char *name, const uint64_t *arguments, Origin origin) {
  size_t bytes = arguments[1] * scalar->size;
  const Kernel *kernel = builtin_kernel(origin.device, scalar, name);
  if (!kernel || !announce_write(arguments[0], bytes, origin)) return false;
  return builtin_launch(kernel, shape_for_streaming(&origin.device->worker.info, bytes), arguments, origin);
}

bool operation_random(Address to, size_t count, const Type *scalar, RandomSource source, RandomRange range,
                      Origin origin) {
  Wide last = range.max;
  if (!type_is_integer(scalar)) {
    last.real = number_below(scalar, range.max.real);
    range.min.real = 0 - number_below(scalar, nextafter(-range.min.real, INFINITY));
    if (!(range.min.real <= last.real))
      return fail(FAILURE_ERROR, "no %s lies from min up to max", scalar->name);
  }
  uint64_t arguments[] = {to, count, source.sequence, source.seed, range.min.bits, range.max.bits, last.bits};
  return generate(scalar, "random", arguments, origin);
}

bool operation_normal(Address to, size_t count, const Type *scalar, RandomSource source, double mean,
                      double deviation, Origin origin) {
  uint64_t arguments[] = {to, count, source.sequence, source.seed, (Wide){mean}.bits, (Wide){deviation}.bits};
  return generate(scalar, "normal", arguments, origin);
}

bool operation_convert(Address to, const Type *to_scalar, Address from, const Type *from_scalar, size_t count,
                       Origin origin) {
  if (to_scalar == from_scalar || !count) return operation_copy(to, from, count * to_scalar->size, origin);
  const Kernel *kernel = builtin_kernel_of_two(origin.device, from_scalar, to_scalar, "convert");
  if (!kernel || !announce_write(to, count * to_scalar->size, origin)) return false;
  Shape shape =
      shape_for_streaming(&origin.device->worker.info, count * MAX(to_scalar->size, from_scalar->size));
  return builtin_launch(kernel, shape, (uint64_t[]){to, count, from}, origin);
}

// Runs a kernel whose last argument takes one result for each block, and fetches them. Returns how many, or
// 0.
static size_t reduce(const Kernel *kernel, size_t bytes, uint64_t *arguments, Origin origin, void *partials,
                     size_t size) {
  Worker *worker = &origin.device->worker;
  if (!kernel) return 0;
  if (!worker->partials) {
    const Reply *reply =
        link_call(origin.device,
                  MAKE_REQUEST(ALLOCATE, .bytes = MOST_PARTIALS * MAX(sizeof(Totals), sizeof(Differences))));
    if (!reply) return 0;
    worker->partials = reply->buffer;
  }
  Shape shape = shape_for_streaming(&origin.device->worker.info, bytes);
  if (shape.grid[0] > MOST_PARTIALS) shape.grid[0] = MOST_PARTIALS;
  arguments[kernel->argument_words - 1] = worker->partials;
  bool ok = builtin_launch(kernel, shape, arguments, origin) &&
            transfer_down(origin.device, partials, worker->partials, shape.grid[0] * size);
  return ok ? shape.grid[0] : 0;
}

// Whether `a` takes the place of `b` as the least, or with `reversed` as the greatest. NaN always does.
static bool displaces(const Type *scalar, Wide a, Wide b, bool reversed) {
  if (!type_is_integer(scalar)) return isnan(a.real) || (reversed ? a.real > b.real : a.real < b.real);
  return (scalar->kind == TYPE_SIGNED ? a.integer < b.integer : a.bits < b.bits) != reversed;
}

bool operation_summarize(Address from, size_t count, const Type *scalar, Origin origin, Totals *totals) {
  Totals partials[MOST_PARTIALS];
  size_t blocks = reduce(builtin_kernel(origin.device, scalar, "summarize"), count * scalar->size,
                         (uint64_t[]){from, count, 0}, origin, partials, sizeof *partials);
  if (!blocks) return false;
  *totals = partials[0];
  for (const Totals *part = partials + 1; part < partials + blocks; part++) {
    if (type_is_integer(scalar))
      totals->sum.bits += part->sum.bits;
    else
      totals->sum.real += part->sum.real;
    if (displaces(scalar, part->min, totals->min, false)) totals->min = part->min;
    if (displaces(scalar, part->max, totals->max, true)) totals->max = part->max;
  }
  return true;
}

bool operation_mean(Address from, size_t count, const Type *scalar, Origin origin, double *mean) {
  double partials[MOST_PARTIALS];
  size_t blocks = reduce(builtin_kernel(origin.device, scalar, "total"), count * scalar->size,
                         (uint64_t[]){from, count, 0}, origin, partials, sizeof *partials);
  double total = 0;
  for (size_t i = 0; i < blocks; i++) total += partials[i];
  *mean = total / (double)count;
  return blocks > 0;
}

static bool is_worse(const Differences *a, const Differences *b) {
  if (!a->count != !b->count) return a->count;
  return a->max_abs > b->max_abs || (a->max_abs == b->max_abs && a->worst < b->worst);
}

bool operation_compare(Address got, size_t count, const Type *scalar, Wanted wanted, Origin origin,
                       Differences *found) {
  Differences partials[MOST_PARTIALS];
  uint64_t constants = wanted.constant;
  for (size_t bits = 8 * wanted.scalar->size; bits < 64; bits *= 2) constants |= constants << bits;
  uint64_t arguments[] = {got,
                          wanted.buffer,
                          constants,
                          count,
                          (Wide){wanted.rtol}.bits,
                          (Wide){wanted.atol}.bits,
                          wanted.nans_agree,
                          0};
  const Kernel *kernel = builtin_kernel_of_two(origin.device, scalar, wanted.scalar, "compare");
  size_t bytes = count * MAX(scalar->size, wanted.scalar->size);
  size_t blocks = reduce(kernel, bytes, arguments, origin, partials, sizeof *partials);
  *found = (Differences){.first = UINT64_MAX};
  for (const Differences *part = partials; part < partials + blocks; part++) {
    if (is_worse(part, found)) {
      found->worst = part->worst;
      found->max_abs = part->max_abs;
    }
    found->count += part->count;
    found->first = MIN(found->first, part->first);
    found->max_rel = MAX(found->max_rel, part->max_rel);
  }
  return blocks > 0;
}
