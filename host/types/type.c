#include "host/types/type.h"

#include "host/base/bytes.h"
#include "host/base/failure.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  Type type;
  const char *vector;  // "uint" of "uint4"
  const char *aliases; // each between bars
} Scalar;

#define SCALAR(KIND, SIZE, NAME, VECTOR, ALIASES)                                                            \
  { {.kind = TYPE_##KIND, .size = (SIZE), .name = (NAME)}, VECTOR, "|" NAME "|" ALIASES "|" }

// Where two have the same layout, the first is the one that the runtime's kernels are compiled for.
static const Scalar scalars[] = {
    SCALAR(FLOAT, 4, "float", "float", ""),
    SCALAR(FLOAT, 8, "double", "double", ""),
    SCALAR(SIGNED, 4, "int", "int", "int32_t|signed|signed int"),
    SCALAR(UNSIGNED, 4, "unsigned", "uint", "uint32_t|unsigned int|uint"),
    SCALAR(SIGNED, 8, "long long", "longlong", "int64_t|long long int|signed long long|intptr_t"),
    SCALAR(UNSIGNED, 8, "unsigned long long", "ulonglong", "uint64_t|unsigned long long int|uintptr_t"),
    SCALAR(SIGNED, 8, "long", "long", "long int|signed long|ptrdiff_t"),
    SCALAR(UNSIGNED, 8, "unsigned long", "ulong", "unsigned long int|size_t|ulong"),
    SCALAR(SIGNED, 2, "short", "short", "int16_t|short int|signed short"),
    SCALAR(UNSIGNED, 2, "unsigned short", "ushort", "uint16_t|unsigned short int|ushort"),
    SCALAR(SIGNED, 1, "signed char", "char", "int8_t"),
    SCALAR(SIGNED, 1, "char", NULL, ""),
    SCALAR(UNSIGNED, 1, "unsigned char", "uchar", "uint8_t|uchar"),
    SCALAR(BOOL, 1, "bool", NULL, ""),
    SCALAR(HALF, 2, "half", "half", "__half|__nv_half|nv_half"),
    SCALAR(BFLOAT, 2, "__nv_bfloat16", "bfloat16", "nv_bfloat16|bfloat16|bf16"),
    SCALAR(VOID, 0, "void", NULL, ""),
};

enum { LONGEST_SPELLING = 128, DEEPEST_POINTER = 8 };

// Types that are made on demand are kept under their description, so that a sweep makes each once.
typedef struct {
  char *key;
  Type type;
} Interned;

static void *interned;

static int by_key(const void *a, const void *b) {
  return strcmp(((const Interned *)a)->key, ((const Interned *)b)->key);
}

// Takes `key`. A new type has no name yet.
static Type *intern(char *key) {
  Interned *entry = must(calloc(1, sizeof *entry));
  entry->key = key;
  Interned *kept = *(Interned **)must(tsearch(entry, &interned, by_key));
  if (kept != entry) {
    free(key);
    free(entry);
  }
  return &kept->type;
}

static const Type *pointer_to(const Type *element) {
  Type *type = intern(text_printf("%p*", (const void *)element));
  if (type->name) return type;
  char *name = text_printf(element->kind == TYPE_POINTER ? "%s*" : "%s *", element->name);
  *type = (Type){TYPE_POINTER, name, sizeof(uint64_t), .element = element, .has_pointers = true};
  return type;
}

static const Type *array_of(const Type *element, size_t count) {
  Type *type = intern(text_printf("%p[%zu]", (const void *)element, count));
  if (type->name) return type;
  int base = (int)strcspn(element->name, "[");
  char *name = text_printf("%.*s[%zu]%s", base, element->name, count, element->name + base);
  *type =
      (Type){TYPE_ARRAY, name, element->size * count, element, count, .has_pointers = element->has_pointers};
  return type;
}

static const Type *vector_of(const Scalar *scalar, size_t lanes) {
  Type *type = intern(text_printf("%s%zu", scalar->vector, lanes));
  if (type->name) return type;
  char *name = text_printf("%s%zu", scalar->vector, lanes);
  *type = (Type){TYPE_VECTOR, name, scalar->type.size * lanes, .element = &scalar->type, .count = lanes};
  return type;
}

static const Type *vector_named(const char *name) {
  if (strcmp(name, "dim3") == 0) name = "uint3";
  name += strspn(name, "_");
  if (starts_with(name, "nv_")) name += strlen("nv_");
  for (size_t i = 0; i < COUNT_OF(scalars); i++) {
    if (!scalars[i].vector || !starts_with(name, scalars[i].vector)) continue;
    const char *digit = name + strlen(scalars[i].vector);
    bool pairs_only = scalars[i].type.kind == TYPE_HALF || scalars[i].type.kind == TYPE_BFLOAT;
    if (!*digit || !strchr(pairs_only ? "2" : "1234", *digit)) continue;
    // CUDA 13 spells the alignment of its 32-byte vectors: double4_16a.
    bool aligned = *digit == '4' && scalars[i].type.size == 8 &&
                   (strcmp(digit + 1, "_16a") == 0 || strcmp(digit + 1, "_32a") == 0);
    if (!digit[1] || aligned) return vector_of(&scalars[i], *digit - '0');
  }
  return NULL;
}

static const Type *base_named(const char *name) {
  char barred[LONGEST_SPELLING + 3];
  snprintf(barred, sizeof barred, "|%s|", name);
  for (size_t i = 0; i < COUNT_OF(scalars); i++)
    if (strstr(scalars[i].aliases, barred)) return &scalars[i].type;
  return vector_named(name);
}

static bool is_qualifier(const char *word, size_t length) {
  static const char *const qualifiers[] = {"const", "volatile", "restrict", "__restrict", "__restrict__"};
  for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
    if (strlen(qualifiers[i]) == length && memcmp(qualifiers[i], word, length) == 0) return true;
  return false;
}

const Type *type_named(const char *spelling) {
  if (strlen(spelling) >= LONGEST_SPELLING || strchr(spelling, '|')) return NULL;
  char base[LONGEST_SPELLING + 1] = "", *end = base;
  int stars = 0;
  for (const char *at = spelling; *at;) {
    size_t length = strcspn(at, " \t*");
    if (length && !is_qualifier(at, length)) {
      if (stars) return NULL;
      if (end > base) *end++ = ' ';
      end = mempcpy(end, at, length);
    }
    stars += *at == '*';
    at += length ? length : 1;
  }
  const Type *type = *base && stars <= DEEPEST_POINTER ? base_named(base) : NULL;
  while (type && stars--) type = pointer_to(type);
  return type;
}

const char *type_spelling(size_t i) { return i < COUNT_OF(scalars) ? scalars[i].type.name : NULL; }

static void describe_fields(Type *type, const json_t *described) {
  type->count = json_array_size(described);
  int64_t end = 0;
  Field *fields = must(calloc(type->count + 1, sizeof *fields));
  for (size_t i = 0; i < type->count; i++) {
    const json_t *field = json_array_get(described, i), *field_type = json_object_get(field, "type");
    fields[i].name = must(strdup(json_string_value(json_object_get(field, "name"))));
    fields[i].offset = json_integer_value(json_object_get(field, "at"));
    fields[i].type = field_type ? type_described(field_type) : NULL;
    if (!field_type) continue;
    type->has_pointers |= fields[i].type->has_pointers;
    type->has_overlap |= fields[i].offset < end;
    end = fields[i].offset + (int64_t)fields[i].type->size;
  }
  type->fields = fields;
}

const Type *type_described(const json_t *description) {
  if (json_is_string(description)) return type_named(json_string_value(description));
  const char *kind = json_string_value(json_object_get(description, "kind"));
  const json_t *element = json_object_get(description, "of");
  if (strcmp(kind, "pointer") == 0) return pointer_to(type_described(element));
  if (strcmp(kind, "array") == 0)
    return array_of(type_described(element), json_integer_value(json_object_get(description, "count")));

  Type *type = intern(must(json_dumps(description, JSON_COMPACT | JSON_SORT_KEYS)));
  if (type->name) return type;
  type->name = must(strdup(json_string_value(json_object_get(description, "name"))));
  type->size = json_integer_value(json_object_get(description, "size"));
  if (strcmp(kind, "enum") == 0)
    type->kind = json_is_true(json_object_get(description, "signed")) ? TYPE_SIGNED : TYPE_UNSIGNED;
  else
    type->kind = strcmp(kind, "struct") == 0  ? TYPE_STRUCT
                 : strcmp(kind, "union") == 0 ? TYPE_UNION
                                              : TYPE_OPAQUE;
  describe_fields(type, json_object_get(description, "fields"));
  return type;
}

bool type_matches(const Type *a, const Type *b) {
  if (a == b) return true;
  // The compiler gives no size to a struct that a module only points to.
  if (a->kind == TYPE_OPAQUE || b->kind == TYPE_OPAQUE)
    return strcmp(a->name, b->name) == 0 && (a->size == b->size || !a->size || !b->size);
  if (a->kind != b->kind || a->size != b->size) return false;
  return a->element ? type_matches(a->element, b->element) : type_is_number(a);
}

bool type_points_at(const Type *pointer, const Type *element) {
  const Type *target = pointer->element;
  if (target->kind == TYPE_VOID) return true;
  // A flat buffer serves for `float (*rows)[16]`.
  while (target->kind == TYPE_ARRAY && !type_matches(target, element)) target = target->element;
  return type_matches(target, element);
}

size_t type_alignment(const Type *type) {
  if (type->kind <= TYPE_POINTER) return type->size;
  if (type->kind == TYPE_VECTOR && type->count != 3) return type->size < 16 ? type->size : 16;
  size_t alignment = type->element ? type_alignment(type->element) : 1;
  for (size_t i = 0; type->fields && i < type->count; i++) {
    size_t of_field = type_alignment(type->fields[i].type);
    alignment = of_field > alignment ? of_field : alignment;
  }
  return alignment;
}

const Type *type_scalar(const Type *type) {
  while (type->kind == TYPE_VECTOR || type->kind == TYPE_ARRAY) type = type->element;
  for (size_t i = 0; type_is_number(type) && i < COUNT_OF(scalars); i++)
    if (type_matches(&scalars[i].type, type)) return &scalars[i].type;
  return NULL;
}
