// What buffers can do on the device. Counts are of elements of the type given.
#pragma once
#include "host/client/device.h"
#include "host/types/type.h"

// A number as the runtime's kernels widen it: `real` for floating-point types, else `integer`.
typedef union {
  double real;
  int64_t integer;
  uint64_t bits;
} Wide;

typedef struct {
  Wide sum, min, max;
} Totals;

// `worst` is the index of max_abs. Both are of the mismatches if there are any, and otherwise of all values.
typedef struct {
  uint64_t count, first, worst;
  double max_abs, max_rel;
} Differences;

typedef struct {
  uint64_t seed, sequence;
} RandomSource;

typedef struct {
  Wide min, max; // floats stay below max; integers reach it
} RandomRange;

typedef struct {
  const Type *scalar;
  Address buffer;    // or 0,
  uint64_t constant; // for these bits in every element
  double rtol, atol;
  bool nans_agree;
} Wanted;

// These two can be recorded.
bool operation_fill(Address to, size_t count, const void *element, size_t size, Origin origin);
// Fills with 0xFF bytes, which still count as unwritten.
bool operation_poison(Address to, size_t bytes, Origin origin);
bool operation_copy(Address to, Address from, size_t bytes, Origin origin);

bool operation_random(Address to, size_t count, const Type *scalar, RandomSource source, RandomRange range,
                      Origin origin);
bool operation_normal(Address to, size_t count, const Type *scalar, RandomSource source, double mean,
                      double deviation, Origin origin);
bool operation_convert(Address to, const Type *to_scalar, Address from, const Type *from_scalar, size_t count,
                       Origin origin);
// For these two, `count` is at least 1.
bool operation_summarize(Address from, size_t count, const Type *scalar, Origin origin, Totals *totals);
bool operation_mean(Address from, size_t count, const Type *scalar, Origin origin, double *mean);
bool operation_compare(Address got, size_t count, const Type *scalar, Wanted wanted, Origin origin,
                       Differences *found);
