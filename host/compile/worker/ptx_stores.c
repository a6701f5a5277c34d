#include "host/compile/worker/ptx_stores.h"

#include "host/base/failure.h"

#include <stdint.h>

// A bit for each parameter that a value may derive from. Order of execution is ignored, which only adds bits.
typedef uint64_t Origins;
enum { ORIGIN_BITS = 64 }; // later parameters share them

typedef struct {
  json_t *origins; // by the name of a register or parameter
  Origins stored, loaded;
  bool grew;
} Flow;

static Origins origins_of(const Flow *flow, const Token *name) {
  return json_integer_value(json_object_get(flow->origins, token_key(name)));
}

static Origins origins_in(const Flow *flow, Span operands) {
  Origins all = 0;
  FOR_EACH_TOKEN(token, operands) all |= origins_of(flow, token);
  return all;
}

static void add_origins(Flow *flow, const Token *name, Origins added) {
  Origins held = origins_of(flow, name);
  if (!(added & ~held)) return;
  json_object_set_new_nocheck(flow->origins, token_key(name), json_integer((json_int_t)(held | added)));
  flow->grew = true;
}

// Past braces, labels and a predicate.
static const Token *opcode_of(Span statement) {
  const Token *at = statement.first;
  while (at < statement.end) {
    if (token_is(at, "@"))
      at += token_is(at + 1, "!") ? 3 : 2;
    else if (!token_is_name(at) || token_is(at + 1, ":"))
      at++;
    else
      return at;
  }
  return NULL;
}

static bool is_store(const Token *opcode) {
  return token_is(opcode, "st") || token_is(opcode, "atom") || token_is(opcode, "red");
}

static void follow(Flow *flow, Span statement) {
  const Token *opcode = opcode_of(statement);
  if (!opcode) return;
  Span modifiers = modifiers_of(opcode), operands = {modifiers.end, statement.end};
  const Token *bracket = span_find(operands, "[");
  bool is_parameter = span_has(modifiers, ".param");
  if (is_store(opcode)) {
    Span address = {bracket, span_find(operands, "]")};
    // A pointer that is stored, or passed to a function that is not inlined, goes out of sight.
    flow->loaded |= origins_in(flow, (Span){address.end, operands.end});
    if (!is_parameter) flow->stored |= origins_in(flow, address);
    if (!token_is(opcode, "st")) flow->loaded |= origins_in(flow, address);
  } else if (!is_parameter && bracket < operands.end) {
    flow->loaded |= origins_in(flow, (Span){bracket, operands.end});
  } else if (operands.first < operands.end) {
    add_origins(flow, operands.first, origins_in(flow, (Span){operands.first + 1, operands.end}));
  }
}

static void name_parameters(Flow *flow, Span list) {
  size_t number = 0;
  FOR_EACH_TOKEN(token, list) {
    if (token_is(token, ",")) number++;
    if (token_is_name(token)) add_origins(flow, token, (Origins)1 << number % ORIGIN_BITS);
  }
}

bool stores_find(const PtxFunction *kernel, CompiledParameters *params) {
  Flow flow = {.origins = must(json_object())};
  name_parameters(&flow, kernel->parameters);
  while (flow.grew) {
    flow.grew = false;
    for (Span rest = kernel->body; rest.first < rest.end;) {
      const Token *semicolon = span_find(rest, ";");
      follow(&flow, (Span){rest.first, semicolon});
      rest.first = semicolon + 1;
    }
  }
  for (size_t i = 0; i < params->count; i++) {
    params->items[i].loaded_through = flow.loaded >> i % ORIGIN_BITS & 1;
    params->items[i].stored_through = flow.stored >> i % ORIGIN_BITS & 1;
  }
  json_decref(flow.origins);
  return (flow.stored & flow.loaded) != 0;
}
