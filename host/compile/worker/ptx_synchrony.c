#include "host/compile/worker/ptx_synchrony.h"

#include "host/base/failure.h"

static bool is_opcode(const Token *token, const char *name) {
  return token_is(token, name) && *token[1].text == '.';
}

static bool is_barrier(const Token *token) {
  static const char *const opcodes[] = {"bar",  "barrier", "mbarrier", "shfl",
                                        "vote", "match",   "redux",    "activemask"};
  for (size_t i = 0; i < COUNT_OF(opcodes); i++)
    if (is_opcode(token, opcodes[i])) return true;
  return false;
}

static bool any_token(const Bytes *functions, bool (*test)(const Token *)) {
  FOR_EACH_IN(const PtxFunction *, function, functions) {
    FOR_EACH_TOKEN(token, (*function)->body) {
      if (test(token)) return true;
    }
  }
  return false;
}

bool synchrony_has_barrier(const Bytes *reached) { return any_token(reached, is_barrier); }

// What may have happened to shared memory since the last barrier.
typedef unsigned Pending;
enum { STORED = 1, STORED_VOLATILE = 2, FENCED = 4 };

// Pending stores are carried along every branch, call and return until no place gains any more.
typedef struct {
  const Ptx *ptx;
  json_t *on_arrival, *on_return; // Pending, by the name of a label or function
  Pending at_any_label;           // from jump tables
  bool has_generic_shared;        // an address of no stated space may be a shared one
  bool grew, found;
} Flow;

static Pending pending_at(const json_t *places, const Token *name) {
  return (Pending)json_integer_value(json_object_get(places, token_key(name)));
}

static void carry(Flow *flow, json_t *places, const Token *name, Pending pending) {
  Pending before = pending_at(places, name);
  if (!(pending & ~before)) return;
  json_object_set_new(places, token_key(name), json_integer(before | pending));
  flow->grew = true;
}

static bool may_be_shared(const Flow *flow, Span modifiers) {
  static const char *const others[] = {".global", ".local", ".param", ".const"};
  for (size_t i = 0; i < COUNT_OF(others); i++)
    if (span_has(modifiers, others[i])) return false;
  return flow->has_generic_shared || span_has(modifiers, ".shared");
}

static Pending after_access(Flow *flow, const Token *opcode, Pending pending) {
  Span modifiers = modifiers_of(opcode);
  if (!may_be_shared(flow, modifiers)) return pending;
  bool is_volatile = span_has(modifiers, ".volatile");
  if (token_is(opcode, "st")) return pending | (is_volatile ? STORED | STORED_VOLATILE : STORED);
  if (is_volatile && pending & STORED_VOLATILE) flow->found = true;
  if (pending & FENCED && (is_volatile || span_has(modifiers, ".shared"))) flow->found = true;
  return pending;
}

static Pending after_call(Flow *flow, const Token *opcode, Pending pending) {
  const Token *target = modifiers_of(opcode).end;
  if (token_is(target, "(")) { // the result comes first
    while (target->length && !token_is(target, ")")) target++;
    while (target->length && !token_is_name(target)) target++;
  }
  const PtxFunction *called = ptx_function(flow->ptx, target);
  if (!called || called->is_external) return pending;
  carry(flow, flow->on_arrival, called->name, pending);
  return pending_at(flow->on_return, called->name);
}

static Pending after_token(Flow *flow, const PtxFunction *function, const Token *token, Pending pending) {
  if (token_is(token + 1, ":")) return pending | pending_at(flow->on_arrival, token) | flow->at_any_label;
  if (is_opcode(token, "ld") || is_opcode(token, "st")) return after_access(flow, token, pending);
  if (is_opcode(token, "membar") || is_opcode(token, "fence"))
    return pending & STORED ? pending | FENCED : pending;
  if (is_opcode(token, "atom") || is_opcode(token, "red"))
    return pending & STORED_VOLATILE; // a lock is handed on
  if (token_is(token, "call")) return after_call(flow, token, pending);
  if (is_barrier(token)) return 0;
  if (is_opcode(token, "brx")) {
    flow->grew |= (pending & ~flow->at_any_label) != 0;
    flow->at_any_label |= pending;
    return pending;
  }
  if (token_is(token, "bra"))
    carry(flow, flow->on_arrival, modifiers_of(token).end, pending);
  else if (token_is(token, "ret"))
    carry(flow, flow->on_return, function->name, pending);
  else
    return pending;
  bool is_conditional = token_is(token - 2, "@") || token_is(token - 2, "!");
  return is_conditional ? pending : 0;
}

static bool makes_generic_shared(const Token *token) {
  return is_opcode(token, "cvta") && token_is(token + 1, ".shared");
}

bool synchrony_needs_lockstep(const Ptx *ptx, const Bytes *reached) {
  Flow flow = {ptx, must(json_object()), must(json_object()),
               .has_generic_shared = any_token(reached, makes_generic_shared)};
  do {
    flow.grew = false;
    FOR_EACH_IN(const PtxFunction *, function, reached) {
      Pending pending = pending_at(flow.on_arrival, (*function)->name);
      FOR_EACH_TOKEN(token, (*function)->body) {
        if (token_is_name(token) && *token->text != '%')
          pending = after_token(&flow, *function, token, pending);
      }
    }
  } while (flow.grew && !flow.found);
  json_decref(flow.on_arrival);
  json_decref(flow.on_return);
  return flow.found;
}
