#include "host/base/symbols.h"

#include "host/base/bytes.h"
#include "host/base/failure.h"

#include <stdlib.h>
#include <string.h>

// From libstdc++, whose header is C++.
char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status); // NOLINT

// In code that is to be linked, a static thing is __nv_static_LENGTH_FILE_SYMBOL.
static const char *without_file(const char *symbol) {
  static const char prefix[] = "__nv_static_";
  if (!starts_with(symbol, prefix)) return symbol;
  char *file;
  size_t length = strtoul(symbol + strlen(prefix), &file, 10) + 2;
  return length < strlen(file) ? file + length : symbol;
}

char *symbol_demangle(const char *symbol) {
  symbol = without_file(symbol);
  return starts_with(symbol, "_Z") ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
}

char *signature_parameters(char *signature) {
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

char *names_as_written(const char *symbol) {
  char *text = symbol_demangle(symbol);
  if (!text) return must(strdup(without_file(symbol)));
  char *parameters = signature_parameters(text);
  if (parameters) *parameters = '\0';
  drop_scope(text, "(anonymous namespace)");
  drop_scope(text, "_INTERNAL_"); // where NVRTC puts static variables
  if (starts_with(text, "void ")) memmove(text, text + strlen("void "), strlen(text) - strlen("void ") + 1);
  return text;
}

bool section_has_variables(const char *section) {
  return strcmp(section, CONSTANTS_SECTION) == 0 || starts_with(section, ".nv.global");
}

bool symbol_is_literal(const char *symbol) { return *symbol == '$' || starts_with(symbol, "__unnamed"); }
