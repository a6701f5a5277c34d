#include "host/observer/capture/wanted.h"

#include "host/base/bytes.h"
#include "host/base/failure.h"
#include "host/base/symbols.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

static char *wanted;
static bool is_symbol;

static char *without_spaces(char *text) {
  char *kept = text;
  for (const char *at = text; *at; at++)
    if (*at != ' ') *kept++ = *at;
  *kept = '\0';
  return text;
}

void wanted_set(const char *name) {
  is_symbol = *name == '=';
  wanted = without_spaces(must(strdup(name + is_symbol)));
}

static bool is_whole_name(const char *name) {
  size_t length = strlen(wanted);
  const char *arguments = strchrnul(name, '<');
  for (const char *at = name; (at = strstr(at, wanted)) && at < arguments; at++)
    if ((at == name || at[-1] == ':') && (!at[length] || at[length] == '<')) return true;
  return false;
}

static Match compare(const char *symbol) {
  if (strcmp(symbol, wanted) == 0) return MATCH_WHOLE;
  if (is_symbol) return MATCH_NONE;
  char *name = without_spaces(names_as_written(symbol));
  Match match = is_whole_name(name) ? MATCH_WHOLE : strcasestr(name, wanted) ? MATCH_PART : MATCH_NONE;
  free(name);
  return match;
}

typedef struct {
  char *symbol;
  Match match;
} Verdict;

static int by_symbol(const void *a, const void *b) {
  return strcmp(((const Verdict *)a)->symbol, ((const Verdict *)b)->symbol);
}

Match wanted_match(const char *symbol) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static void *verdicts;
  if (is_symbol) return compare(symbol);
  pthread_mutex_lock(&lock);
  Verdict **known = tfind(&(Verdict){.symbol = (char *)symbol}, &verdicts, by_symbol);
  if (!known) {
    Verdict *verdict = must(malloc(sizeof *verdict));
    *verdict = (Verdict){must(strdup(symbol)), compare(symbol)};
    known = must(tsearch(verdict, &verdicts, by_symbol));
  }
  Match match = (*known)->match;
  pthread_mutex_unlock(&lock);
  return match;
}
