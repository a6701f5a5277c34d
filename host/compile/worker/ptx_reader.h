// PTX as tokens, grouped into functions and variables. Comments, strings and line marks are left out, so
// nothing that inline assembly holds can be taken for structure.
#pragma once
#include "host/base/bytes.h"

#include <jansson.h>

// A name, a number, one mark of punctuation, or a word with its dot: `st.global.f32` is three tokens.
typedef struct {
  const char *text;
  size_t length;
} Token;

// From `first` up to `end`, which can always be read.
typedef struct {
  const Token *first, *end;
} Span;

#define FOR_EACH_TOKEN(token, span) for (const Token *token = (span).first; token < (span).end; token++)

typedef struct {
  const Token *name;
  Span parameters, directives, body;
  bool is_kernel, is_external;
} PtxFunction;

typedef struct {
  Bytes tokens;
  Bytes functions; // of PtxFunction
  Bytes variables; // of Span: each declaration, without its initial value
  json_t *numbers; // of the functions, by name
} Ptx;

// The text must outlast the result.
Ptx ptx_read(const char *text);
void ptx_free(Ptx *ptx);
// The function that a token names, or NULL.
const PtxFunction *ptx_function(const Ptx *ptx, const Token *name);

// Its text with a NUL, as jansson before 2.14 needs a key. Lasts until the next call.
const char *token_key(const Token *token);
bool token_is(const Token *token, const char *text);
// What follows `::` is no part of a token: `.L2::evict_last` is `.L2`, with the suffix "::evict_last".
bool token_has_suffix(const Token *token, const char *suffix);
bool token_is_name(const Token *token);
// The first such token, or the span's end.
const Token *span_find(Span span, const char *text);
static inline bool span_has(Span span, const char *text) { return span_find(span, text) < span.end; }
// The dotted words that follow an opcode.
Span modifiers_of(const Token *opcode);
