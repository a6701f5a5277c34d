#include "host/compile/dataflow.h"

#include "host/base/failure.h"
#include "host/compile/packet.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

// A bit for each parameter that a value may derive from. Order of execution is ignored, which only adds bits.
typedef uint64_t Origins;
enum { TRACKED_PARAMS = 63 };
// Marks the name of a parameter, as against a value loaded from it.
static const Origins IS_ADDRESS = (Origins)1 << TRACKED_PARAMS;

typedef struct {
  json_t *origins; // by the name of a register or parameter
  Origins read, written;
  bool grew;
} Flow;

static const char name_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$%";

// Adds `added` to each name in the range, and returns what they held.
static Origins visit_names(Flow *flow, const char *at, const char *end, Origins added) {
  Origins all = 0;
  while (at < end) {
    size_t length = strspn(at, name_characters);
    if (length && !isdigit((unsigned char)*at)) {
      Origins held = json_integer_value(json_object_getn(flow->origins, at, length));
      if (added & ~held) {
        json_object_setn_new_nocheck(flow->origins, at, length, json_integer((json_int_t)(held | added)));
        flow->grew = true;
      }
      all |= held;
    }
    at += length ? length : 1;
  }
  return all;
}

static void escape(Flow *flow, Origins origins) {
  flow->read |= origins;
  flow->written |= origins;
}

// Past braces, labels and a predicate.
static const char *opcode_of(const char *statement) {
  for (;;) {
    statement += strspn(statement, " \t\r\n{}");
    size_t name = strspn(statement, name_characters);
    if (*statement == '@')
      statement += strcspn(statement, " \t");
    else if (name && statement[name] == ':')
      statement += name + 1;
    else
      return statement;
  }
}

static void follow(Flow *flow, const char *statement) {
  const char *opcode = opcode_of(statement), *operands = opcode + strcspn(opcode, " \t\r\n");
  if (*opcode == '.') return;
  operands += strspn(operands, " \t\r\n");
  const char *end = operands + strlen(operands),
             *rest = operands + strcspn(operands, *operands == '{' ? "}" : ",");
  Origins first = visit_names(flow, operands, rest, 0), others = visit_names(flow, rest, end, 0);
  if (starts_with(opcode, "ld.param")) {
    visit_names(flow, operands, rest, others & ~IS_ADDRESS);
  } else if (starts_with(opcode, "ld.")) {
    flow->read |= others;
  } else if (starts_with(opcode, "st.")) {
    flow->written |= first;
    escape(flow, others);
  } else if (strchr(operands, '[') || starts_with(opcode, "call") || others & IS_ADDRESS) {
    escape(flow, first | others);
  } else {
    visit_names(flow, operands, rest, others);
  }
}

void dataflow_find_access(char *body, const json_t *names, json_t *params) {
  Flow flow = {.origins = must(json_object())};
  FOR_EACH(name, names) {
    if (name_index < TRACKED_PARAMS)
      json_object_set_new(flow.origins, json_string_value(name),
                          json_integer((json_int_t)(IS_ADDRESS | (Origins)1 << name_index)));
  }
  const char *end = body + strlen(body);
  for (char *semicolon = body; (semicolon = strchr(semicolon, ';'));) *semicolon++ = '\0';
  do {
    flow.grew = false;
    for (const char *statement = body; statement < end; statement += strlen(statement) + 1)
      follow(&flow, statement);
  } while (flow.grew);
  FOR_EACH(param, params) {
    bool unknown = param_index >= TRACKED_PARAMS;
    json_object_set_new(param, "read", json_boolean(unknown || flow.read >> param_index & 1));
    json_object_set_new(param, "written", json_boolean(unknown || flow.written >> param_index & 1));
  }
  json_decref(flow.origins);
}
