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

static bool mentions_symbol(const char *code, const char *symbol) {
  size_t length = strlen(symbol);
  for (const char *at = code + 1; (at = strstr(at, symbol)); at++)
    if (strchr(" \t[,", at[-1]) && strchr(" \t];,+", at[length])) return true;
  return false;
}

static const char *survey_entry(const char *name, bool module_synchronizes, json_t *info) {
  const char *open = name + strcspn(name, "("), *close = open + strcspn(open, ")");
  const char *brace = close + strcspn(close, "{;");
  if (*brace != '{') return brace; // only declared
  json_t *params = must(json_array()), *names = must(json_array());
  for (const char *at = open + 1; at < close; at += strcspn(at, ",)") + 1) {
    size_t size;
    json_t *param = declared_name(at, close, &size);
    if (!param) break;
    json_array_append_new(names, param);
    json_array_append_new(params, json_pack("{sI}", "size", (json_int_t)size));
  }
  const char *end = closing_brace(brace);
  char *body = must(strndup(brace, end - brace));
  bool synchronizes = mentions_barrier(brace, end) || (module_synchronizes && strstr(body, "call"));
  int dynamic_arrays = 0;
  FOR_EACH(symbol, json_object_get(info, "dynamic_shared")) {
    dynamic_arrays += mentions_symbol(body, json_string_value(symbol));
  }
  json_array_append_new(json_object_get(info, "entries"),
                        json_pack("{ss%sIsbsbsiso}", "symbol", name, (size_t)(open - name), "max_threads",
                                  launch_bound(close, brace), "synchronizes", synchronizes, "lockstep",
                                  relies_on_lockstep(body), "dynamic_arrays", dynamic_arrays, "params",
                                  params));
  dataflow_find_access(body, names, params);
  free(body);
  json_decref(names);
  return end;
}

static void survey_variable(const char *line, json_t *info) {
  const char *end = line + strcspn(line, "\n");
  bool is_dynamic = starts_with(line, ".extern .shared ");
  if (starts_with(line, ".visible ") || starts_with(line, ".weak ")) line = strchr(line, ' ') + 1;
  bool is_constant = starts_with(line, ".const ");
  if (!is_dynamic && !is_constant && !starts_with(line, ".global ")) return;
  size_t size;
  json_t *symbol = declared_name(line, end, &size);
  const char *text = symbol ? json_string_value(symbol) : "$";
  if (*text == '$' || starts_with(text, "__unnamed") || strstr(text, SIGNATURE_PROBE)) // not the user's
    json_decref(symbol);
  else if (is_dynamic)
    json_array_append_new(json_object_get(info, "dynamic_shared"), symbol);
  else
    json_array_append_new(json_object_get(info, "globals"),
                          json_pack("{sosb}", "symbol", symbol, "constant", is_constant));
}

void ptx_survey(Packet *result) {
  char *text = must(strdup(bytes_text(&result->ptx)));
  blank_out_noise(text);
  bool synchronizes = mentions_barrier(text, text + result->ptx.size);
  json_object_update_new(result->info, json_pack("{s[]s[]s[]}", "entries", "globals", "dynamic_shared"));
  for (const char *line = text; *line; line += strspn(line, "\n")) {
    const char *entry = memmem(line, strcspn(line, "\n"), ".entry ", strlen(".entry "));
    if (entry)
      line = survey_entry(entry + strlen(".entry "), synchronizes, result->info);
    else
      survey_variable(line, result->info);
    line += strcspn(line, "\n");
  }
  free(text);
}
