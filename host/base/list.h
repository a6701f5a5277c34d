// Growable arrays that know their item's type. A list starts as zeros, and owns its items.
#pragma once
#include <stddef.h>

#define LIST_OF(TYPE)                                                                                        \
  struct {                                                                                                   \
    __typeof__(TYPE) *items;                                                                                 \
    size_t count;                                                                                            \
  }

// Any list, for code that is told the size of an item.
typedef struct __attribute__((may_alias)) {
  char *items;
  size_t count;
} AnyList;

// Adds an item of zeros, and returns it. Earlier items may move.
void *list_extend(AnyList *list, size_t item_size);
#define LIST_ADD(list) ((__typeof__((list)->items))list_extend((AnyList *)(list), sizeof *(list)->items))

// `item` points to each in turn.
#define FOR_EACH(item, list)                                                                                 \
  for (__typeof__(*(list).items) *item = (list).items; item && item < (list).items + (list).count; item++)

typedef LIST_OF(char *) Texts;

void texts_add(Texts *texts, const char *format, ...) __attribute__((format(printf, 2, 3)));
void texts_free(Texts *texts);

typedef struct {
  char *name, *text;
} NamedText;

typedef LIST_OF(NamedText) NamedTexts;

void named_texts_add(NamedTexts *texts, const char *name, const char *text);
// The same, but in place of the one of that name, if there is one.
void named_texts_set(NamedTexts *texts, const char *name, const char *text);
// NULL if none has that name.
NamedText *named_texts_find(const NamedTexts *texts, const char *name);
void named_texts_free(NamedTexts *texts);

// Frees what `field` held, and puts a copy of `text` there.
void text_set(char **field, const char *text);
