#include "host/compile/worker/ptx_reader.h"

#include "host/base/failure.h"

#include <ctype.h>
#include <string.h>

const char *token_key(const Token *token) {
  static Bytes key;
  bytes_clear(&key);
  bytes_append(&key, token->text, token->length);
  return bytes_text(&key);
}

bool token_is(const Token *token, const char *text) {
  return strncmp(token->text, text, token->length) == 0 && !text[token->length];
}

bool token_has_suffix(const Token *token, const char *suffix) {
  return *token->text == '.' && starts_with(token->text + token->length, suffix);
}

static bool starts_name(char letter) {
  return isalpha((unsigned char)letter) || letter == '_' || letter == '$' || letter == '%';
}

bool token_is_name(const Token *token) { return starts_name(*token->text); }

const Token *span_find(Span span, const char *text) {
  FOR_EACH_TOKEN(token, span) {
    if (token_is(token, text)) return token;
  }
  return span.end;
}

Span modifiers_of(const Token *opcode) {
  Span modifiers = {opcode + 1, opcode + 1};
  while (*modifiers.end->text == '.') modifiers.end++;
  return modifiers;
}

static const char *past_string(const char *quote) {
  const char *at = quote + 1;
  while (*at && *at != '"' && *at != '\n') at += at[0] == '\\' && at[1] ? 2 : 1;
  return *at ? at + 1 : at;
}

static const char *past_comment(const char *start) {
  const char *end = strstr(start + 2, "*/");
  return end ? end + 2 : strchr(start, '\0');
}

static const char *past_filler(const char *at) {
  for (;;) {
    if (isspace((unsigned char)*at))
      at++;
    else if (*at == '"')
      at = past_string(at);
    else if (at[0] == '/' && at[1] == '/')
      at = strchrnul(at, '\n');
    else if (at[0] == '/' && at[1] == '*')
      at = past_comment(at);
    else
      return at;
  }
}

static size_t token_length(const char *start) {
  const char *at = start + 1;
  if (*start != '.' && !starts_name(*start) && !isdigit((unsigned char)*start)) return 1;
  while (isalnum((unsigned char)*at) || *at == '_' || *at == '$') at++;
  return at - start;
}

// Ends with two empty tokens, so that a reader may look ahead.
static void split_into_tokens(const char *at, Bytes *tokens) {
  for (at = past_filler(at); *at; at = past_filler(at)) {
    Token token = {at, token_length(at)};
    if (token_is(&token, ".loc") || token_is(&token, ".file")) { // these end with their line
      at = strchrnul(at, '\n');
      continue;
    }
    at += token.length;
    if (*token.text == '.' && starts_with(at, "::")) // .shared::cta counts as .shared
      at += 2 + strspn(at + 2, "abcdefghijklmnopqrstuvwxyz_");
    bytes_append(tokens, &token, sizeof token);
  }
  bytes_append(tokens, (Token[]){{at, 0}, {at, 0}}, 2 * sizeof(Token));
}

// What lies between the bracket at `open` and its partner.
static Span enclosed(const Token *open) {
  char opening = *open->text, closing = opening == '(' ? ')' : '}';
  Span inside = {open + 1, open + 1};
  for (int depth = 1; inside.end->length; inside.end++) {
    depth += (*inside.end->text == opening) - (*inside.end->text == closing);
    if (!depth) break;
  }
  return inside;
}

static const Token *after(const Token *token) { return token->length ? token + 1 : token; }

// A definition takes the place of an earlier declaration.
static void add_function(Ptx *ptx, const PtxFunction *function) {
  PtxFunction *known = (PtxFunction *)ptx_function(ptx, function->name);
  if (known) {
    if (!function->is_external) *known = *function;
    return;
  }
  json_t *number = json_integer((json_int_t)COUNT_IN(PtxFunction, &ptx->functions));
  json_object_set_new(ptx->numbers, token_key(function->name), number);
  bytes_append(&ptx->functions, function, sizeof *function);
}

// From `.entry` or `.func`. Returns what follows the function.
static const Token *read_function(Ptx *ptx, const Token *at) {
  PtxFunction function = {.is_kernel = token_is(at, ".entry")};
  while (at->length && !token_is_name(at)) // attributes and the result come before the name
    at = after(token_is(at, "(") ? enclosed(at).end : at);
  function.name = at;
  at = after(at);
  function.parameters = token_is(at, "(") ? enclosed(at) : (Span){at, at};
  while (at->length && !token_is(at, "{") && !token_is(at, ";"))
    at += token_is(at, ".pragma") && token_is(at + 1, ";") ? 2 : 1;
  function.directives = (Span){function.parameters.end, at};
  function.is_external = !token_is(at, "{");
  function.body = function.is_external ? (Span){at, at} : enclosed(at);
  add_function(ptx, &function);
  return after(function.body.end);
}

// From its state space. Returns what follows the variable.
static const Token *read_variable(Ptx *ptx, const Token *at, bool is_external) {
  Span declaration = {is_external ? at - 1 : at, at};
  while (at->length && !token_is(at, ";")) at++;
  declaration.end = span_find((Span){declaration.first, at}, "=");
  bytes_append(&ptx->variables, &declaration, sizeof declaration);
  return after(at);
}

Ptx ptx_read(const char *text) {
  Ptx ptx = {.numbers = must(json_object())};
  split_into_tokens(text, &ptx.tokens);
  const Token *first = (const Token *)ptx.tokens.data;
  for (const Token *at = first; at->length;) {
    if (token_is(at, ".entry") || token_is(at, ".func"))
      at = read_function(&ptx, at);
    else if (token_is(at, ".global") || token_is(at, ".const") || token_is(at, ".shared"))
      at = read_variable(&ptx, at, at > first && token_is(at - 1, ".extern"));
    else
      at = after(token_is(at, "{") ? enclosed(at).end : at); // a section of debug information
  }
  return ptx;
}

void ptx_free(Ptx *ptx) {
  bytes_free(&ptx->tokens);
  bytes_free(&ptx->functions);
  bytes_free(&ptx->variables);
  json_decref(ptx->numbers);
}

const PtxFunction *ptx_function(const Ptx *ptx, const Token *name) {
  const json_t *number = json_object_get(ptx->numbers, token_key(name));
  return number ? (const PtxFunction *)ptx->functions.data + json_integer_value(number) : NULL;
}
