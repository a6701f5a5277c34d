#include "host/compile/ptx.h"

#include "host/base/failure.h"
#include "host/compile/dataflow.h"
#include "host/compile/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// Comments, strings and .loc lines would confuse a reader that splits at semicolons and counts braces.
static void blank_out_noise(char *text) {
  for (char *at = text; *at; at++) {
    bool is_noise =
        (at[0] == '/' && at[1] == '/') ||
        (*at == '.' && (starts_with(at, ".loc\t") || starts_with(at, ".loc ") || starts_with(at, ".file")));
    if (is_noise) memset(at, ' ', strcspn(at, "\n"));
  }
}

// The name in ".param .align 8 .b8 name[24]", and the size that the declaration gives it.
static json_t *declared_name(const char *declaration, const char *end, size_t *size) {
  size_t bits = 8;
  for (const char *at = declaration; at < end;) {
    size_t length = strcspn(at, " \t\n,;[=)");
    if (length > 2 && *at == '.' && strchr("busf", at[1]) && isdigit((unsigned char)at[2]))
      bits = strtoul(at + 2, NULL, 10);
    if (length && *at != '.' && !isdigit((unsigned char)*at)) {
      *size = bits / 8 * (at[length] == '[' ? strtoul(at + length + 1, NULL, 10) : 1);
      return json_stringn(at, length);
    }
    at += length ? length : 1;
  }
  return NULL;
}

static const char *closing_brace(const char *open) {
  int depth = 0;
  const char *at = open;
  do depth += (*at == '{') - (*at == '}');
  while (depth && *++at);
  return at;
}

static bool mentions_barrier(const char *code, const char *end) {
  static const char *const opcodes[] = {"bar.",   "barrier.", "shfl.",      "vote.",
                                        "match.", "redux.",   "activemask."};
  for (size_t i = 0; i < COUNT_OF(opcodes); i++)
    if (memmem(code, end - code, opcodes[i], strlen(opcodes[i]))) return true;
  return false;
}

// A volatile store to shared memory that is read back with no barrier between is meant for other threads of
// the warp.
static bool relies_on_lockstep(const char *code) {
  for (const char *store = code; (store = strstr(store, "st.volatile.shared")); store++) {
    const char *load = strstr(store, "ld.volatile.shared");
    if (!load) return false;
    if (!mentions_barrier(store, load)) return true;
  }
  return false;
}

static json_int_t launch_bound(const char *directives, const char *end) {
  const char *at = memmem(directives, end - directives, "ntid", strlen("ntid")); // .maxntid or .reqntid
  if (!at) return 0;
  char *next = (char *)at + strlen("ntid") - 1;
  json_int_t threads = 1;
  do threads *= strtol(next + 1, &next, 10);
  while (*next == ',');
  return threads;
}

typedef struct {
  json_t *info;
  json_t *bodies; // by symbol: of each function that was not inlined, and none for each dynamic shared array
  bool synchronizes;
} Survey;

// The part of `bodies` that the code names, at any remove.
static json_t *reached_from(const char *start, const json_t *bodies) {
  json_t *reached = must(json_object());
  Bytes code = {0};
  if (json_object_size(bodies)) bytes_printf(&code, "%s", start);
  for (size_t at = 0, length; at < code.size; at += length + 1) {
    length = strcspn(code.data + at, " \t\n[]();,+");
    json_t *body = json_object_getn(bodies, code.data + at, length);
    if (!body || json_object_getn(reached, code.data + at, length)) continue;
    json_object_setn(reached, code.data + at, length, body);
    bytes_printf(&code, "\n%s", json_string_value(body));
  }
  bytes_free(&code);
  return reached;
}

// What a kernel does, itself or in the functions that it calls.
static void survey_behaviour(const char *body, const Survey *survey, json_t *entry) {
  json_t *reached = reached_from(body, survey->bodies);
  bool lockstep = relies_on_lockstep(body);
  const char *name;
  json_t *called;
  json_object_foreach(reached, name, called) lockstep |= relies_on_lockstep(json_string_value(called));
  int dynamic_arrays = 0;
  FOR_EACH(symbol, json_object_get(survey->info, "dynamic_shared")) {
    dynamic_arrays += json_object_get(reached, json_string_value(symbol)) != NULL;
  }
  // A call through a pointer may reach any function.
  bool synchronizes =
      mentions_barrier(body, body + strlen(body)) || (survey->synchronizes && strstr(body, "call"));
  json_object_update_new(entry, json_pack("{sbsbsi}", "synchronizes", synchronizes, "lockstep", lockstep,
                                          "dynamic_arrays", dynamic_arrays));
  json_decref(reached);
}

static void survey_entry(const char *name, const Survey *survey) {
  const char *open = name + strcspn(name, "("), *close = open + strcspn(open, ")");
  const char *brace = close + strcspn(close, "{");
  json_t *params = must(json_array()), *names = must(json_array());
  for (const char *at = open + 1; at < close; at += strcspn(at, ",)") + 1) {
    size_t size;
    json_t *param = declared_name(at, close, &size);
    if (!param) break;
    json_array_append_new(names, param);
    json_array_append_new(params, json_pack("{sI}", "size", (json_int_t)size));
  }
  char *body = must(strndup(brace, closing_brace(brace) - brace));
  json_t *entry = must(json_pack("{ss%sIso}", "symbol", name, (size_t)(open - name), "max_threads",
                                 launch_bound(close, brace), "params", params));
  json_array_append_new(json_object_get(survey->info, "entries"), entry);
  survey_behaviour(body, survey, entry);
  dataflow_find_access(body, names, params);
  free(body);
  json_decref(names);
}

static void survey_variable(const char *line, const Survey *survey) {
  const char *end = line + strcspn(line, "\n");
  bool is_dynamic = starts_with(line, ".extern .shared ");
  if (starts_with(line, ".visible ") || starts_with(line, ".weak ")) line = strchr(line, ' ') + 1;
  bool is_constant = starts_with(line, ".const ");
  if (!is_dynamic && !is_constant && !starts_with(line, ".global ")) return;
  size_t size;
  json_t *symbol = declared_name(line, end, &size);
  const char *text = symbol ? json_string_value(symbol) : "$";
  if (is_dynamic) json_object_set_new(survey->bodies, text, json_string(""));
  if (*text == '$' || starts_with(text, "__unnamed") || strstr(text, SIGNATURE_PROBE)) // not the user's
    json_decref(symbol);
  else if (is_dynamic)
    json_array_append_new(json_object_get(survey->info, "dynamic_shared"), symbol);
  else
    json_array_append_new(json_object_get(survey->info, "globals"),
                          json_pack("{sosb}", "symbol", symbol, "constant", is_constant));
}

// From after ".func", where the result's declaration may come before the name.
static void survey_function(const char *at, const char *brace, const Survey *survey) {
  at += strspn(at, " \t");
  if (*at == '(') at += strcspn(at, ")") + 1;
  at += strspn(at, " \t");
  json_object_setn_new(survey->bodies, at, strcspn(at, "( \t\n"),
                       json_stringn_nocheck(brace, closing_brace(brace) - brace));
}

static const char *after_directive(const char *line, const char *directive) {
  const char *at = memmem(line, strcspn(line, "\n"), directive, strlen(directive));
  return at ? at + strlen(directive) : NULL;
}

void ptx_survey(Packet *result) {
  char *text = must(strdup(bytes_text(&result->ptx)));
  blank_out_noise(text);
  Survey survey = {result->info, must(json_object()), mentions_barrier(text, text + result->ptx.size)};
  json_object_update_new(result->info, json_pack("{s[]s[]s[]}", "entries", "globals", "dynamic_shared"));
  Bytes entries = {0}; // left until last, since a function may be defined after its caller
  for (const char *line = text; *line; line += strspn(line, "\n")) {
    const char *entry = after_directive(line, ".entry "), *function = after_directive(line, ".func ");
    const char *brace = entry || function ? line + strcspn(line, "{;") : "";
    if (*brace != '{') // a declaration, at most
      survey_variable(line, &survey);
    else if (entry)
      bytes_append(&entries, &entry, sizeof entry);
    else
      survey_function(function, brace, &survey);
    if (*brace == '{') line = closing_brace(brace);
    line += strcspn(line, "\n");
  }
  FOR_EACH_IN(const char *, entry, &entries) survey_entry(*entry, &survey);
  bytes_free(&entries);
  json_decref(survey.bodies);
  free(text);
}
