#include "host/formats/csv_number.h"

#include "host/base/failure.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 400, FAR_EXPONENT = 100000 }; // "%f" of the greatest double fits

typedef struct {
  const char *at, *end;
} Scanner;

// A run of digits.
typedef struct {
  uint64_t value;
  bool overflows;
} Digits;

static inline bool accept_text(Scanner *scanner, const char *text) {
  size_t size = strlen(text);
  if ((size_t)(scanner->end - scanner->at) < size || memcmp(scanner->at, text, size) != 0) return false;
  scanner->at += size;
  return true;
}

static inline bool accept_one_of(Scanner *scanner, char one, char other) {
  if (scanner->at == scanner->end || (*scanner->at != one && *scanner->at != other)) return false;
  scanner->at++;
  return true;
}

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Returns how many there were.
static inline size_t take_digits(Scanner *scanner, Digits *digits) {
  const char *start = scanner->at;
  for (; scanner->at < scanner->end && is_digit(*scanner->at); scanner->at++) {
    uint64_t digit = *scanner->at - '0';
    if (digits->value >= UINT64_MAX / 10 && digits->value > (UINT64_MAX - digit) / 10)
      digits->overflows = true;
    digits->value = 10 * digits->value + digit;
  }
  return scanner->at - start;
}

// Signs come at random, so the usual ones take no branch.
static inline bool accept_minus(Scanner *scanner) {
  if (scanner->at == scanner->end) return false;
  char first = *scanner->at;
  if (first & 0x80) return accept_text(scanner, "\u2212");
  scanner->at += (first == '-') | (first == '+');
  return first == '-';
}

static inline bool accept_group_mark(Scanner *scanner, char mark, char delimiter) {
  if (scanner->at == scanner->end || *scanner->at == mark) return false;
  if (accept_one_of(scanner, mark == '.' ? ',' : '.', '\'')) return true;
  if (delimiter != ',' && accept_text(scanner, " ")) return true;
  return accept_text(scanner, "\u00A0") || accept_text(scanner, "\u202F") || accept_text(scanner, "\u2019");
}

// Fortran writes a D.
static inline bool take_exponent(Scanner *scanner, int *exponent) {
  if (!accept_one_of(scanner, 'e', 'E') && !accept_one_of(scanner, 'd', 'D')) return false;
  bool is_negative = accept_minus(scanner);
  Digits digits = {0};
  if (!take_digits(scanner, &digits)) return false;
  int size = digits.overflows || digits.value > FAR_EXPONENT ? FAR_EXPONENT : (int)digits.value;
  *exponent = is_negative ? -size : size;
  return true;
}

static bool is_word(Scanner scanner, const char *word) {
  size_t size = scanner.end - scanner.at;
  return size == strlen(word) && strncasecmp(scanner.at, word, size) == 0;
}

static CellValue read_word(const CsvCell *cell) {
  static const char *const missing[] = {"", "NA", "N/A", "#N/A", "null"};
  Scanner scanner = {cell->text, cell->text + cell->size};
  for (size_t i = 0; i < COUNT_OF(missing); i++)
    if (is_word(scanner, missing[i])) return (CellValue){CELL_MISSING, .real = NAN};
  if (is_word(scanner, "true")) return (CellValue){CELL_WHOLE, .real = 1, .magnitude = 1};
  if (is_word(scanner, "false")) return (CellValue){.kind = CELL_WHOLE};
  double sign = accept_minus(&scanner) ? -1 : 1;
  if (is_word(scanner, "nan")) return (CellValue){CELL_REAL, .real = NAN};
  if (is_word(scanner, "inf") || is_word(scanner, "infinity"))
    return (CellValue){CELL_REAL, .real = sign * INFINITY};
  return (CellValue){.kind = CELL_TEXT};
}

// Several times quicker than strtod. Both operands are exact in a long double, so the result is rounded once
// to 64 bits (113 on ARM64). Rounding that to 53 is then right, unless it lies just halfway between two
// doubles.
static bool scale_quickly(uint64_t digits, int exponent, double *real) {
  _Static_assert(LDBL_MANT_DIG == 64 || LDBL_MANT_DIG == 113, "long double is x87's, or IEEE's quadruple");
  const uint64_t halfway = 1ULL << (LDBL_MANT_DIG - DBL_MANT_DIG - 1);
  static const long double powers[] = {1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,  1e7L,  1e8L,  1e9L,
                                       1e10L, 1e11L, 1e12L, 1e13L, 1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L,
                                       1e20L, 1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};
  size_t power = abs(exponent);
  if (power >= COUNT_OF(powers)) return false;
  long double wide = exponent < 0 ? digits / powers[power] : digits * powers[power];
  uint64_t last_bits;
  memcpy(&last_bits, &wide, sizeof last_bits);
  *real = (double)wide;
  return last_bits % (2 * halfway) != halfway;
}

// Of all the digits in the text, whatever stands between them.
static double scale_slowly(Scanner text, int exponent) {
  char spelling[LONGEST_NUMBER + sizeof "e-2147483648"];
  size_t size = 0;
  for (const char *at = text.at; at < text.end; at++)
    if (is_digit(*at)) spelling[size++] = *at;
  snprintf(spelling + size, sizeof spelling - size, "e%d", exponent);
  return strtod(spelling, NULL);
}

CellValue csv_number(const CsvCell *cell, char mark, char delimiter) {
  static const CellValue text = {.kind = CELL_TEXT};
  if (cell->size > LONGEST_NUMBER) return text;
  Scanner scanner = {cell->text, cell->text + cell->size};
  double sign = 1 - 2 * accept_minus(&scanner);
  const char *start = scanner.at;
  Digits digits = {0};
  size_t leading = take_digits(&scanner, &digits);
  while (accept_group_mark(&scanner, mark, delimiter)) {
    if (leading < 1 || leading > 3 || *start == '0') return text;
    if (take_digits(&scanner, &digits) != 3) return text;
  }
  size_t decimals = 0;
  if (accept_one_of(&scanner, mark, mark)) {
    decimals = take_digits(&scanner, &digits);
    if (!decimals && mark == ',') return text;
  }
  if (!leading && !decimals) return read_word(cell);
  Scanner significand = {start, scanner.at};
  bool has_exponent = scanner.at < scanner.end;
  if (!decimals && !has_exponent && !digits.overflows)
    return (CellValue){CELL_WHOLE, sign * (double)digits.value, .magnitude = digits.value};
  int exponent = 0;
  if (has_exponent && !take_exponent(&scanner, &exponent)) return text;
  if (scanner.at < scanner.end) return text;
  exponent -= (int)decimals;
  double real;
  if (digits.overflows || !scale_quickly(digits.value, exponent, &real))
    real = scale_slowly(significand, exponent);
  return (CellValue){CELL_REAL, sign * real, .overflows = isinf(real)};
}
