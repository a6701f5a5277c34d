#include "host/compile/worker/ptx_survey.h"

#include "host/base/failure.h"
#include "host/compile/names.h"
#include "host/compile/worker/ptx_features.h"
#include "host/compile/worker/ptx_reader.h"
#include "host/compile/worker/ptx_stores.h"
#include "host/compile/worker/ptx_synchrony.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static char *text_of(const Token *token) { return must(strndup(token->text, token->length)); }

static int number_of(const Token *token) { return (int)strtol(token->text, NULL, 0); }

// Of ".param .align 8 .b8 name[24]", 24.
static int declared_size(Span declaration) {
  int size = 1;
  FOR_EACH_TOKEN(token, declaration) {
    const char *text = token->text;
    if (*text == '.' && token->length > 2 && strchr("busf", text[1]) && isdigit((unsigned char)text[2]))
      size *= (int)strtol(text + 2, NULL, 10) / 8;
    if (*text == '[') size *= number_of(token + 1);
  }
  return size;
}

static CompiledParameters describe_parameters(Span list) {
  CompiledParameters params = {0};
  while (list.first < list.end) {
    const Token *comma = span_find(list, ",");
    LIST_ADD(&params)->size = declared_size((Span){list.first, comma});
    list.first = comma + 1;
  }
  return params;
}

static int launch_bound(Span directives) {
  const Token *at = span_find(directives, ".maxntid");
  if (at == directives.end) at = span_find(directives, ".reqntid");
  if (at == directives.end) return 0;
  int threads = number_of(at + 1);
  for (at += 2; at < directives.end && token_is(at, ","); at += 2) threads *= number_of(at + 1);
  return threads;
}

// What a kernel can come to run or use, at any remove.
typedef struct {
  Bytes functions; // pointers, the kernel's first
  json_t *names;   // of those, and of the variables that they mention
} Reach;

static bool reaches(const Reach *reach, const Token *name) {
  return json_object_get(reach->names, token_key(name)) != NULL;
}

static void reach_function(Reach *reach, const PtxFunction *function) {
  if (reaches(reach, function->name)) return;
  json_object_set_new(reach->names, token_key(function->name), json_true());
  bytes_append(&reach->functions, &function, sizeof(const PtxFunction *));
}

static void reach_all_but_kernels(Reach *reach, const Ptx *ptx) {
  FOR_EACH_IN(PtxFunction, function, &ptx->functions) {
    if (!function->is_kernel) reach_function(reach, function);
  }
}

static Reach reach_of(const PtxFunction *kernel, const Ptx *ptx) {
  Reach reach = {.names = must(json_object())};
  reach_function(&reach, kernel);
  for (size_t i = 0; i < COUNT_IN(const PtxFunction *, &reach.functions); i++) {
    Span body = ((const PtxFunction **)reach.functions.data)[i]->body;
    if (span_has(body, ".callprototype") || span_has(body, ".calltargets")) // a call through a pointer
      reach_all_but_kernels(&reach, ptx);
    FOR_EACH_TOKEN(token, body) {
      if (!token_is_name(token) || *token->text == '%') continue;
      const PtxFunction *named = ptx_function(ptx, token);
      if (named)
        reach_function(&reach, named);
      else if (*token[1].text != '.')
        json_object_set_new(reach.names, token_key(token), json_true());
    }
  }
  return reach;
}

// Besides malloc and free, any function that the driver supplies may, unless it is known not to.
static bool uses_heap(const Reach *reach) {
  FOR_EACH_IN(const PtxFunction *, function, &reach->functions) {
    const Token *name = (*function)->name;
    if ((*function)->is_external && !token_is(name, "vprintf") && !token_is(name, "__assertfail"))
      return true;
  }
  return false;
}

// Whether its threads have nothing to do with each other, or with the time.
static bool keeps_to_itself(const PtxFunction *kernel) {
  static const char *const signs[] = {"atom",       "red",          "call",      "cp",       "shfl",
                                      "activemask", ".shared",      ".volatile", ".relaxed", ".acquire",
                                      "%clock",     "%globaltimer", "%smid",     "%warpid"};
  FOR_EACH_TOKEN(token, kernel->body) {
    for (size_t i = 0; i < COUNT_OF(signs); i++)
      if (*signs[i] == '%' ? starts_with(token->text, signs[i]) : token_is(token, signs[i])) return false;
  }
  return true;
}

// A cache policy can be any number, so every hint counts.
static bool pins_lines(const Reach *reach) {
  FOR_EACH_IN(const PtxFunction *, function, &reach->functions) {
    FOR_EACH_TOKEN(token, (*function)->body) {
      if (token_has_suffix(token, "::cache_hint") || token_has_suffix(token, "::evict_last")) return true;
    }
  }
  return false;
}

static CompiledEntry describe_kernel(const PtxFunction *kernel, const Ptx *ptx, const Texts *dynamic_shared) {
  Reach reach = reach_of(kernel, ptx);
  CompiledEntry entry = {
      .symbol = text_of(kernel->name),
      .params = describe_parameters(kernel->parameters),
      .max_threads = launch_bound(kernel->directives),
      .synchronizes = synchrony_has_barrier(&reach.functions),
      .lockstep = synchrony_needs_lockstep(ptx, &reach.functions),
      .pins_lines = pins_lines(&reach),
      .uses_heap = uses_heap(&reach),
  };
  features_find(ptx, &reach.functions, &entry);
  bool reads_own_writes = stores_find(kernel, &entry.params);
  entry.may_vary = reads_own_writes || !keeps_to_itself(kernel);
  FOR_EACH(symbol, *dynamic_shared) {
    if (json_object_get(reach.names, *symbol)) entry.dynamic_arrays++;
  }
  bytes_free(&reach.functions);
  json_decref(reach.names);
  return entry;
}

static bool is_the_users(const char *symbol) {
  return *symbol && *symbol != '$' && !starts_with(symbol, "__unnamed") && !strstr(symbol, SIGNATURE_PROBE);
}

static void add_variable(Span declaration, CompileResult *result) {
  bool is_shared = span_has(declaration, ".shared"), is_external = span_has(declaration, ".extern");
  if (is_shared != is_external) return;
  const Token *name = declaration.first;
  while (name < declaration.end && !token_is_name(name)) name++;
  char *symbol = text_of(name);
  if (!is_the_users(symbol))
    free(symbol);
  else if (is_shared)
    *LIST_ADD(&result->dynamic_shared) = symbol;
  else
    *LIST_ADD(&result->globals) = (CompiledGlobal){symbol, .constant = span_has(declaration, ".const")};
}

void ptx_survey(CompileResult *result) {
  Ptx ptx = ptx_read(bytes_text(&result->ptx));
  FOR_EACH_IN(Span, declaration, &ptx.variables) add_variable(*declaration, result);
  FOR_EACH_IN(PtxFunction, function, &ptx.functions) {
    if (function->is_kernel && !function->is_external)
      *LIST_ADD(&result->entries) = describe_kernel(function, &ptx, &result->dynamic_shared);
  }
  ptx_free(&ptx);
}
