#include "host/compile/names.h"

#include "host/base/bytes.h"
#include "host/base/failure.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

Texts names_of_parameter_types(const char *symbol) {
  char *text = symbol_demangle(symbol), *at = text ? signature_parameters(text) : NULL;
  Texts types = {0};
  int depth = 0;
  for (const char *start = at; at && *at; at++) {
    depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
    if (depth > 1 || (depth == 1 && *at != ',')) continue;
    if (at > start + 1) *LIST_ADD(&types) = must(strndup(start + 1, at - start - 1));
    start = at;
  }
  free(text);
  return types;
}

bool names_end_in_address(const char *holder, const char *symbol) {
  char *outer = symbol_demangle(holder), *inner = symbol_demangle(symbol);
  bool found = false;
  for (const char *at = outer; at && inner && !found && (at = strstr(at, ", &"));) {
    at += strlen(", &");
    at += *at == '(' && !starts_with(at, inner);
    const char *rest = starts_with(at, inner) ? at + strlen(inner) : "";
    found = strcmp(rest + strspn(rest, ") "), ">") == 0;
  }
  free(outer);
  free(inner);
  return found;
}

Texts names_of_c_kernels(const char *source) {
  static const char pattern[] =
      "^[ \t]*extern \"C\"[ \t\n{]+__global__([ \t\n]+(void|__launch_bounds__ *\\([^)]*\\)))+"
      "[ \t\n]+([A-Za-z][A-Za-z0-9_]*) *\\(";
  Texts names = {0};
  regex_t declaration;
  regmatch_t parts[4];
  if (!strstr(source, "extern") || regcomp(&declaration, pattern, REG_EXTENDED | REG_NEWLINE) != 0)
    return names;
  for (; regexec(&declaration, source, COUNT_OF(parts), parts, 0) == 0; source += parts[0].rm_eo)
    *LIST_ADD(&names) = must(strndup(source + parts[3].rm_so, parts[3].rm_eo - parts[3].rm_so));
  regfree(&declaration);
  return names;
}

bool names_point_to_const(const char *spelling) {
  const char *last = strrchr(spelling, '*');
  if (!last) return false;
  const char *before = memrchr(spelling, '*', last - spelling);
  const char *qualifier = strstr(before ? before : spelling, "const");
  return qualifier && qualifier < last;
}
