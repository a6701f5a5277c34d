#include "host/compile/names.h"

#include "host/base/bytes.h"
#include "host/base/failure.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

// From libstdc++, whose header is C++.
char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status); // NOLINT

static char *demangle(const char *symbol) {
  return starts_with(symbol, "_Z") ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
}

static char *parameter_list(char *signature) {
  char *at = signature + strlen(signature) - 1;
  if (at > signature && at[0] == '>' && at[-1] == ')' && starts_with(signature, SIGNATURE_PROBE))
    *at-- = '\0';
  if (*at != ')') return NULL;
  for (int depth = 0; at > signature; at--)
    if ((depth += (*at == ')') - (*at == '(')) == 0) return at;
  return NULL;
}

static void drop_scope(char *name, const char *prefix) {
  for (char *scope, *end; (scope = strstr(name, prefix)) && (end = strstr(scope, "::"));)
    memmove(scope, end + 2, strlen(end + 2) + 1);
}

json_t *names_in_source(const char *symbol) {
  char *text = demangle(symbol);
  if (!text) return json_string(symbol);
  char *parameters = parameter_list(text);
  if (parameters) *parameters = '\0';
  drop_scope(text, "(anonymous namespace)");
  drop_scope(text, "_INTERNAL_"); // where NVRTC puts static variables
  json_t *name = json_string(starts_with(text, "void ") ? text + strlen("void ") : text);
  free(text);
  return name;
}

json_t *names_of_parameter_types(const char *symbol) {
  char *text = demangle(symbol), *at = text ? parameter_list(text) : NULL;
  json_t *types = at ? must(json_array()) : NULL;
  int depth = 0;
  for (const char *start = at; at && *at; at++) {
    depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
    if (depth > 1 || (depth == 1 && *at != ',')) continue;
    if (at > start + 1) json_array_append_new(types, json_stringn(start + 1, at - start - 1));
    start = at;
  }
  free(text);
  return types;
}

json_t *names_of_c_kernels(const char *source) {
  static const char pattern[] =
      "^[ \t]*extern \"C\"[ \t\n{]+__global__([ \t\n]+(void|__launch_bounds__ *\\([^)]*\\)))+"
      "[ \t\n]+([A-Za-z][A-Za-z0-9_]*) *\\(";
  json_t *names = must(json_array());
  regex_t declaration;
  regmatch_t parts[4];
  if (!strstr(source, "extern") || regcomp(&declaration, pattern, REG_EXTENDED | REG_NEWLINE) != 0)
    return names;
  for (; regexec(&declaration, source, COUNT_OF(parts), parts, 0) == 0; source += parts[0].rm_eo)
    json_array_append_new(names, json_stringn(source + parts[3].rm_so, parts[3].rm_eo - parts[3].rm_so));
  regfree(&declaration);
  return names;
}
