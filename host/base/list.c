#include "host/base/list.h"

#include "host/base/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The room is the least power of two that holds the count, so it need not be kept.
void *list_extend(AnyList *list, size_t item_size) {
  bool is_full = (list->count & (list->count - 1)) == 0;
  if (is_full) list->items = must(reallocarray(list->items, list->count ? 2 * list->count : 1, item_size));
  return memset(list->items + list->count++ * item_size, 0, item_size);
}

void texts_add(Texts *texts, const char *format, ...) {
  char *text;
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  *LIST_ADD(texts) = must(length < 0 ? NULL : text);
}

void texts_free(Texts *texts) {
  FOR_EACH(text, *texts) free(*text);
  free(texts->items);
  *texts = (Texts){0};
}

void named_texts_add(NamedTexts *texts, const char *name, const char *text) {
  *LIST_ADD(texts) = (NamedText){must(strdup(name)), must(strdup(text))};
}

void named_texts_set(NamedTexts *texts, const char *name, const char *text) {
  NamedText *known = named_texts_find(texts, name);
  if (known)
    text_set(&known->text, text);
  else
    named_texts_add(texts, name, text);
}

NamedText *named_texts_find(const NamedTexts *texts, const char *name) {
  FOR_EACH(each, *texts) {
    if (strcmp(each->name, name) == 0) return each;
  }
  return NULL;
}

void named_texts_free(NamedTexts *texts) {
  FOR_EACH(each, *texts) {
    free(each->name);
    free(each->text);
  }
  free(texts->items);
  *texts = (NamedTexts){0};
}

void text_set(char **field, const char *text) {
  char *copy = must(strdup(text));
  free(*field);
  *field = copy;
}
