#include "host/formats/csv_cells.h"

#include "host/base/failure.h"

#include <ctype.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

static bool is_line_end(char c) { return c == '\n' || c == '\r'; }
static bool is_blank(char c) { return c == ' ' || c == '\t'; }

static void skip_padding(CsvCursor *cursor) {
  while (cursor->at < cursor->end && is_blank(*cursor->at)) {
    if (*cursor->at == '\t' && cursor->delimiter == '\t') return;
    cursor->at++;
  }
}

static void pass_line_end(CsvCursor *cursor) {
  if (cursor->at == cursor->end) return;
  char first = *cursor->at++;
  if (first == '\r' && cursor->at < cursor->end && *cursor->at == '\n') cursor->at++;
  cursor->line++;
}

static bool pass_quoted(CsvCursor *cursor) {
  size_t first_line = cursor->line;
  cursor->at++;
  while (cursor->at < cursor->end) {
    if (is_line_end(*cursor->at)) {
      pass_line_end(cursor);
      continue;
    }
    if (*cursor->at++ != '"') continue;
    if (cursor->at == cursor->end || *cursor->at != '"') return true;
    cursor->at++;
  }
  return fail(FAILURE_ERROR, "line %zu opens a quote that is never closed", first_line);
}

#ifdef __SSE2__
static int places_of(__m128i bytes, char c) {
  return _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(c)));
}
#endif

static void pass_plain(CsvCursor *cursor) {
  char delimiter = cursor->delimiter;
  char other = delimiter == ' ' ? '\t' : delimiter;
  const char *at = cursor->at;
#ifdef __SSE2__
  // Sixteen bytes at a time, since the varying length of cells defeats a loop's branch prediction.
  for (; cursor->end - at >= (ptrdiff_t)sizeof(__m128i); at += sizeof(__m128i)) {
    __m128i bytes = _mm_loadu_si128((const __m128i *)at);
    int stops = places_of(bytes, delimiter) | places_of(bytes, other) | places_of(bytes, '\n') |
                places_of(bytes, '\r');
    if (!stops) continue;
    cursor->at = at + __builtin_ctz(stops);
    return;
  }
#endif
  while (at < cursor->end && *at != delimiter && *at != other && !is_line_end(*at)) at++;
  cursor->at = at;
}

// A no-break space, in UTF-8, pads cells that were pasted from a page.
static inline size_t padding_at(const char *text, size_t size, bool at_end) {
  if (size >= 1 && is_blank(text[at_end ? size - 1 : 0])) return 1;
  return size >= 2 && memcmp(text + (at_end ? size - 2 : 0), "\u00A0", 2) == 0 ? 2 : 0;
}

static inline void trim(CsvCell *cell) {
  for (size_t padding; (padding = padding_at(cell->text, cell->size, true));) cell->size -= padding;
  for (size_t padding; (padding = padding_at(cell->text, cell->size, false));) {
    cell->text += padding;
    cell->size -= padding;
  }
}

bool csv_next_cell(CsvCursor *cursor, CsvCell *cell) {
  skip_padding(cursor);
  const char *start = cursor->at;
  bool is_quoted = start < cursor->end && *start == '"';
  if (is_quoted && !pass_quoted(cursor)) return false;
  size_t quoted_size = cursor->at - start;
  pass_plain(cursor);
  *cell = (CsvCell){.text = start, .size = cursor->at - start};
  trim(cell);
  if (is_quoted && cell->size == quoted_size) {
    *cell = (CsvCell){.text = start + 1, .size = quoted_size - 2};
    trim(cell);
  }
  if (cursor->delimiter == ' ') skip_padding(cursor);
  cell->is_last = cursor->at == cursor->end || is_line_end(*cursor->at);
  if (cell->is_last)
    pass_line_end(cursor);
  else if (cursor->delimiter != ' ')
    cursor->at++;
  return true;
}

bool csv_is_comment(const CsvCursor *cursor) {
  const char *at = cursor->at;
  if (at == cursor->end || *at != '#') return false;
  // Spreadsheets' errors differ by language, but all are in capitals.
  const char *rest = ++at;
  while (at < cursor->end && (isupper((unsigned char)*at) || *at == '#' || *at == '/')) at++;
  if (at == rest || at == cursor->end) return at == rest;
  bool ends_error = is_line_end(*at) || *at == '!' || *at == '?' || *at == '0';
  return !ends_error && *at != cursor->delimiter;
}

void csv_skip_line(CsvCursor *cursor) {
  while (cursor->at < cursor->end && !is_line_end(*cursor->at)) cursor->at++;
  pass_line_end(cursor);
}
