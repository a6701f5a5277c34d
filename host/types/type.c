#include "host/types/type.h"

#include "host/base/bytes.h"
#include "host/base/failure.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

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
    SCALAR(SIGNED, 8, "long long", "longlong",
           "int64_t|long long int|signed long long|intptr_t|int_fast64_t"),
    SCALAR(UNSIGNED, 8, "unsigned long long", "ulonglong",
           "uint64_t|unsigned long long int|long long unsigned int|uintptr_t|uint_fast64_t"),
    SCALAR(SIGNED, 8, "long", "long", "long int|signed long|ptrdiff_t|int_fast16_t|int_fast32_t"),
    SCALAR(UNSIGNED, 8, "unsigned long", "ulong",
           "unsigned long int|long unsigned int|size_t|ulong|uint_fast16_t|uint_fast32_t"),
    SCALAR(SIGNED, 2, "short", "short", "int16_t|short int|signed short"),
    SCALAR(UNSIGNED, 2, "unsigned short", "ushort", "uint16_t|unsigned short int|short unsigned int|ushort"),
    SCALAR(SIGNED, 1, "signed char", "char", "int8_t|int_fast8_t"),
    SCALAR(UNSIGNED, 1, "unsigned char", "uchar", "uint8_t|uchar|uint_fast8_t"),
    SCALAR(OF_CHAR, 1, "char", NULL, ""),
    SCALAR(BOOL, 1, "bool", NULL, ""),
    SCALAR(HALF, 2, "half", "half", "__half|__nv_half|nv_half|cutlass::half_t"),
    SCALAR(BFLOAT, 2, "__nv_bfloat16", "bfloat16", "nv_bfloat16|bfloat16|bf16|cutlass::bfloat16_t"),
    SCALAR(E4M3, 1, "__nv_fp8_e4m3", NULL, "fp8_e4m3"),
    SCALAR(E5M2, 1, "__nv_fp8_e5m2", NULL, "fp8_e5m2"),
    SCALAR(VOID, 0, "void", NULL, ""),
};

enum { LONGEST_SPELLING = 128, DEEPEST_POINTER = 8 };
// A union is read once for each member, and written several times to see that they agree.
enum { DEEPEST_UNION = 6, MOST_VALUES_PER_BYTE = 1024 };
enum { MOST_AGGREGATES = 1 << 22 }; // in one value, of which each becomes a table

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

static void take_in(Type *whole, const Type *part, size_t count) {
  whole->has_pointers |= part->has_pointers;
  whole->alignment = MAX(whole->alignment, type_alignment(part));
  whole->depth = MAX(whole->depth, part->depth + 1);
  whole->overlap_depth = MAX(whole->overlap_depth, part->overlap_depth);
  whole->inner_values += (double)count * (1 + part->inner_values);
  if (part->kind > TYPE_POINTER) whole->inner_aggregates += (double)count * (1 + part->inner_aggregates);
}

static const Type *array_of(const Type *element, size_t count) {
  Type *type = intern(text_printf("%p[%zu]", (const void *)element, count));
  if (type->name) return type;
  int base = (int)strcspn(element->name, "[");
  char *name = text_printf("%.*s[%zu]%s", base, element->name, count, element->name + base);
  *type = (Type){TYPE_ARRAY, name, element->size * count, .element = element, .count = count};
  take_in(type, element, count);
  return type;
}

// Takes `name`.
static const Type *vector_of(const Type *scalar, size_t lanes, char *name) {
  Type *type = intern(must(strdup(name)));
  if (type->name)
    free(name);
  else
    *type = (Type){TYPE_VECTOR, name, scalar->size * lanes, .element = scalar, .count = lanes};
  return type;
}

// What follows "fp8x" in __nv_fp8x4_e4m3.
static const Type *fp8_vector_named(const char *rest) {
  if (*rest != '2' && *rest != '4') return NULL;
  for (size_t i = 0; i < COUNT_OF(scalars); i++) {
    const Type *scalar = &scalars[i].type;
    if (starts_with(scalar->name, "__nv_fp8") && strcmp(scalar->name + strlen("__nv_fp8"), rest + 1) == 0)
      return vector_of(scalar, *rest - '0', text_printf("__nv_fp8x%s", rest));
  }
  return NULL;
}

static const Type *vector_named(const char *name) {
  if (strcmp(name, "dim3") == 0) name = "uint3";
  name += strspn(name, "_");
  if (starts_with(name, "nv_")) name += strlen("nv_");
  if (starts_with(name, "fp8x")) return fp8_vector_named(name + strlen("fp8x"));
  for (size_t i = 0; i < COUNT_OF(scalars); i++) {
    if (!scalars[i].vector || !starts_with(name, scalars[i].vector)) continue;
    const char *digit = name + strlen(scalars[i].vector);
    bool pairs_only = scalars[i].type.kind == TYPE_HALF || scalars[i].type.kind == TYPE_BFLOAT;
    if (!*digit || !strchr(pairs_only ? "2" : "1234", *digit)) continue;
    // CUDA 13 spells the alignment of its 32-byte vectors: double4_16a.
    bool aligned = *digit == '4' && scalars[i].type.size == 8 &&
                   (strcmp(digit + 1, "_16a") == 0 || strcmp(digit + 1, "_32a") == 0);
    if (!digit[1] || aligned)
      return vector_of(&scalars[i].type, *digit - '0', text_printf("%s%c", scalars[i].vector, *digit));
  }
  return NULL;
}

const Type *type_of_descriptor(const char *name) {
  static const Type texture = {TYPE_UNSIGNED, "cudaTextureObject_t", 8, .descriptor = DESCRIPTOR_TEXTURE};
  static const Type surface = {TYPE_UNSIGNED, "cudaSurfaceObject_t", 8, .descriptor = DESCRIPTOR_SURFACE};
  static const Type map = {TYPE_OPAQUE, "CUtensorMap", 128, .descriptor = DESCRIPTOR_TENSOR_MAP,
                           .alignment = 64};
  if (strcmp(name, texture.name) == 0 || strcmp(name, "CUtexObject") == 0) return &texture;
  if (strcmp(name, surface.name) == 0 || strcmp(name, "CUsurfObject") == 0) return &surface;
  return strcmp(name, map.name) == 0 || strcmp(name, "CUtensorMap_st") == 0 ? &map : NULL;
}

static const Type *base_named(const char *name) {
  char barred[LONGEST_SPELLING + 3];
  snprintf(barred, sizeof barred, "|%s|", name);
  for (size_t i = 0; i < COUNT_OF(scalars); i++)
    if (strstr(scalars[i].aliases, barred)) return &scalars[i].type;
  const Type *descriptor = type_of_descriptor(name);
  return descriptor ? descriptor : vector_named(name);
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

const char *type_spelling(size_t i) {
  if (i >= COUNT_OF(scalars)) return NULL;
  const Type *type = &scalars[i].type;
  if (type->kind == TYPE_BFLOAT) return "bf16";
  return starts_with(type->name, "__nv_") ? type->name + strlen("__nv_") : type->name;
}

static const char *text_in(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}

static json_int_t number_in(const json_t *object, const char *key) {
  return json_integer_value(json_object_get(object, key));
}

static const Type *referred_to(const json_t *reference, const Type *const *parts) {
  if (json_is_string(reference)) return type_named(json_string_value(reference));
  return reference ? parts[json_integer_value(reference)] : NULL;
}

static void describe_fields(Type *type, const json_t *described, const Type *const *parts) {
  type->count = json_array_size(described);
  int64_t end = 0;
  Field *fields = must(calloc(type->count + 1, sizeof *fields));
  for (size_t i = 0; i < type->count; i++) {
    const json_t *field = json_array_get(described, i);
    fields[i].name = must(strdup(text_in(field, "name")));
    fields[i].offset = number_in(field, "at");
    fields[i].type = referred_to(json_object_get(field, "type"), parts);
    if (!fields[i].type) continue;
    take_in(type, fields[i].type, 1);
    type->has_overlap |= fields[i].offset < end;
    end = fields[i].offset + (int64_t)fields[i].type->size;
  }
  type->overlap_depth += type->has_overlap;
  type->fields = fields;
}

static TypeKind kind_of(const json_t *part) {
  const char *kind = text_in(part, "kind");
  if (strcmp(kind, "struct") == 0) return TYPE_STRUCT;
  if (strcmp(kind, "union") == 0) return TYPE_UNION;
  if (strcmp(kind, "enum") != 0) return TYPE_OPAQUE;
  return json_is_true(json_object_get(part, "signed")) ? TYPE_SIGNED : TYPE_UNSIGNED;
}

// The fields' types are interned already, so their addresses stand for them.
static char *key_of(const json_t *part, const Type *const *parts) {
  Bytes key = {0};
  bytes_printf(&key, "%d %lld %s", kind_of(part), number_in(part, "size"), text_in(part, "name"));
  const json_t *fields = json_object_get(part, "fields");
  for (size_t i = 0; i < json_array_size(fields); i++) {
    const json_t *field = json_array_get(fields, i);
    const void *type = referred_to(json_object_get(field, "type"), parts);
    bytes_printf(&key, "\n%s %lld %p", text_in(field, "name"), number_in(field, "at"), type);
  }
  return key.data;
}

static const Type *part_described(const json_t *part, const Type *const *parts) {
  const Type *element = referred_to(json_object_get(part, "of"), parts);
  if (strcmp(text_in(part, "kind"), "pointer") == 0) return pointer_to(element);
  if (strcmp(text_in(part, "kind"), "array") == 0) return array_of(element, number_in(part, "count"));
  Type *type = intern(key_of(part, parts));
  if (type->name) return type;
  type->kind = kind_of(part);
  type->name = must(strdup(text_in(part, "name")));
  type->size = number_in(part, "size");
  describe_fields(type, json_object_get(part, "fields"), parts);
  return type;
}

const Type *type_described(const json_t *description) {
  if (json_is_string(description)) return type_named(json_string_value(description));
  const json_t *described = json_object_get(description, "parts");
  const Type **parts = must(calloc(json_array_size(described) + 1, sizeof(const Type *)));
  for (size_t i = 0; i < json_array_size(described); i++)
    parts[i] = part_described(json_array_get(described, i), parts);
  const Type *whole = referred_to(json_object_get(description, "whole"), parts);
  free(parts);
  return whole;
}

bool type_check_nesting(const Type *type) {
  static const char remedy[] = "use b:bytes() or b:view(type)";
  if (type->depth > DEEPEST_TYPE)
    return fail(FAILURE_ERROR, "%s nests structs and arrays deeper than the limit of %d; %s", type->name,
                DEEPEST_TYPE, remedy);
  if (type->overlap_depth > DEEPEST_UNION)
    return fail(FAILURE_ERROR, "%s nests unions deeper than the limit of %d; %s", type->name, DEEPEST_UNION,
                remedy);
  if (type->inner_aggregates > MOST_AGGREGATES)
    return fail(FAILURE_ERROR, "one %s holds more than the limit of %d structs and arrays; %s", type->name,
                MOST_AGGREGATES, remedy);
  if (type->size && type->inner_values > (double)type->size * MOST_VALUES_PER_BYTE)
    return fail(FAILURE_ERROR, "the unions in %s give more than the limit of %d values for each byte; %s",
                type->name, MOST_VALUES_PER_BYTE, remedy);
  return true;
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
  if (type->kind == TYPE_VECTOR) return type->element->size;
  return type->alignment ? type->alignment : 1;
}

const Type *type_scalar(const Type *type) {
  while (type->kind == TYPE_VECTOR || type->kind == TYPE_ARRAY) type = type->element;
  for (size_t i = 0; type_is_number(type) && i < COUNT_OF(scalars); i++)
    if (type_matches(&scalars[i].type, type)) return &scalars[i].type;
  return NULL;
}

const char *type_remedy(const Type *given, const Type *wanted) {
  const Type *from = type_scalar(given), *to = type_scalar(wanted);
  if (from && to && from != to) return "b:to(type) converts the values, and b:view(type) keeps the bytes";
  return "b:view(type) reads the same bytes as another type";
}
