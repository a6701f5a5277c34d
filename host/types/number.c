#include "host/types/number.h"

#include <math.h>
#include <string.h>

// The two 16-bit formats differ only in where the exponent ends.
static int fraction_bits(const Type *type) { return type->kind == TYPE_HALF ? 10 : 7; }
static int exponent_bias(const Type *type) { return type->kind == TYPE_HALF ? 15 : 127; }

static uint16_t narrow(const Type *type, double value) {
  int fraction = fraction_bits(type), bias = exponent_bias(type), infinity = (2 * bias + 1) << fraction;
  int sign = signbit(value) ? 0x8000 : 0;
  if (isnan(value)) return 0x7FFF;
  if (fabs(value) >= ldexp(1, bias + 1)) return sign | infinity;
  int exponent = fabs(value) < ldexp(1, 1 - bias) ? 1 - bias : ilogb(value);
  // The leading bit, and a carry from rounding, add to the exponent field.
  return sign | (((exponent + bias - 1) << fraction) + (int)rint(ldexp(fabs(value), fraction - exponent)));
}

static double widen(const Type *type, uint16_t bits) {
  int fraction = fraction_bits(type), bias = exponent_bias(type);
  int exponent = (bits & 0x7FFF) >> fraction, digits = bits & ((1 << fraction) - 1);
  if (exponent == 2 * bias + 1 && digits) return NAN;
  double magnitude = exponent == 2 * bias + 1 ? INFINITY
                     : exponent               ? ldexp(digits + (1 << fraction), exponent - bias - fraction)
                                              : ldexp(digits, 1 - bias - fraction);
  return bits & 0x8000 ? -magnitude : magnitude;
}

bool number_store_real(const Type *type, double value, void *to) {
  if (type->size == sizeof(float)) {
    float single = (float)value;
    memcpy(to, &single, sizeof single);
    return !isinf(single) || isinf(value);
  }
  if (type->size == sizeof(double)) {
    memcpy(to, &value, sizeof value);
    return true;
  }
  uint16_t bits = narrow(type, value);
  memcpy(to, &bits, sizeof bits);
  return !isinf(widen(type, bits)) || isinf(value);
}

#define LOAD(TYPE, from) (*(TYPE *)memcpy(&(TYPE){0}, from, sizeof(TYPE)))

double number_load_real(const Type *type, const void *from) {
  if (type->size == sizeof(float)) return LOAD(float, from);
  return type->size == sizeof(double) ? LOAD(double, from) : widen(type, LOAD(uint16_t, from));
}

int number_precision(const Type *type) {
  return type->size == 8 ? 53 : type->size == 4 ? 24 : fraction_bits(type) + 1;
}

double number_below(const Type *type, double limit) {
  double below = nextafter(limit, -INFINITY);
  if (type->size == sizeof(double)) return below;
  int exponent = (int)fmax(logb(below), 1 - exponent_bias(type));
  double step = ldexp(1, exponent + 1 - number_precision(type));
  return floor(below / step) * step;
}

uint64_t number_greatest(const Type *type) {
  return type->kind == TYPE_BOOL ? 1 : UINT64_MAX >> (64 - 8 * type->size + (type->kind == TYPE_SIGNED));
}

int64_t number_least(const Type *type) {
  return type->kind == TYPE_SIGNED ? -(int64_t)number_greatest(type) - 1 : 0;
}

bool number_store_integer(const Type *type, int64_t value, void *to) {
  bool is_pattern = type->size == 8 && value < -(INT64_C(1) << 32);
  if (value < 0 ? value < number_least(type) && !is_pattern : (uint64_t)value > number_greatest(type))
    return false;
  switch (type->size) {
  case 1: memcpy(to, &(uint8_t){value}, 1); break;
  case 2: memcpy(to, &(uint16_t){value}, 2); break;
  case 4: memcpy(to, &(uint32_t){value}, 4); break;
  default: memcpy(to, &value, 8);
  }
  return true;
}

int64_t number_load_integer(const Type *type, const void *from) {
  bool is_signed = type->kind == TYPE_SIGNED;
  switch (type->size) {
  case 1: return is_signed ? (int64_t)LOAD(int8_t, from) : LOAD(uint8_t, from);
  case 2: return is_signed ? (int64_t)LOAD(int16_t, from) : LOAD(uint16_t, from);
  case 4: return is_signed ? (int64_t)LOAD(int32_t, from) : LOAD(uint32_t, from);
  default: return LOAD(int64_t, from);
  }
}
