// CUDA C types, as the compiler lays them out. A Type lasts as long as the process.
#pragma once
#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A kernel's plain char has the sign that the machine's ABI gives it.
#ifdef __aarch64__
#define TYPE_OF_CHAR TYPE_UNSIGNED
#else
#define TYPE_OF_CHAR TYPE_SIGNED
#endif

typedef enum {
  TYPE_BOOL,
  TYPE_SIGNED,
  TYPE_UNSIGNED,
  TYPE_FLOAT,
  TYPE_HALF,
  TYPE_BFLOAT,
  TYPE_E4M3,
  TYPE_E5M2,
  TYPE_POINTER,
  TYPE_VECTOR,
  TYPE_ARRAY,
  TYPE_STRUCT,
  TYPE_UNION,
  TYPE_OPAQUE, // known by name and size alone
  TYPE_VOID,
} TypeKind;

typedef enum {
  DESCRIPTOR_NONE,
  DESCRIPTOR_TEXTURE,
  DESCRIPTOR_SURFACE,
  DESCRIPTOR_TENSOR_MAP
} DescriptorKind;

enum { DEEPEST_TYPE = 200 };

typedef struct Type Type;

// A member of a struct, or a name of an enum's value.
typedef struct {
  const char *name;
  const Type *type;
  int64_t offset; // or the enum's value
} Field;

struct Type {
  TypeKind kind;
  const char *name;
  size_t size;
  const Type *element; // of a pointer, vector or array
  size_t count;        // of elements, or of fields
  const Field *fields;
  DescriptorKind descriptor; // that an argument of this type is
  bool has_pointers;
  bool has_overlap; // among its fields, as in a union
  // Of arrays and structs, kept so that nothing need walk a type, whose parts may repeat at every level.
  size_t alignment;
  int depth, overlap_depth;              // levels of nesting, and those among them that have overlap
  double inner_values, inner_aggregates; // at all levels
};

// A built-in type from its spelling, such as "const unsigned int *" or "float4"; or NULL.
const Type *type_named(const char *spelling);
// The same for cudaTextureObject_t, cudaSurfaceObject_t and CUtensorMap alone.
const Type *type_of_descriptor(const char *name);
// From the compiler's description: a spelling, or {parts, whole}. Each part is an object whose "kind" is
// "pointer", "array", "enum", "struct", "union" or "opaque". It refers to a type, as `whole` does, by a
// spelling or by the index of an earlier part.
const Type *type_described(const json_t *description);
// The usual spelling of the i-th type that type_named knows, vectors aside; NULL past the last.
const char *type_spelling(size_t i);

// Whether memory that holds one can be used as the other: `long` as `long long`, but not `int` as `float`.
bool type_matches(const Type *a, const Type *b);
// Whether a buffer of `element` may be given for `pointer`.
bool type_points_at(const Type *pointer, const Type *element);
// Whether a value of the type is within the limits for converting it part by part.
bool type_check_nesting(const Type *type);
// At least; a struct may ask for more, which its description does not tell.
size_t type_alignment(const Type *type);
// The number type that a number, vector or array consists of; or NULL.
const Type *type_scalar(const Type *type);
// How many of those numbers it holds.
static inline size_t type_lanes(const Type *type) { return type->size / type_scalar(type)->size; }
// What to tell a user who has a buffer of `given` and needs one of `wanted`.
const char *type_remedy(const Type *given, const Type *wanted);

static inline bool type_is_number(const Type *type) { return type->kind <= TYPE_E5M2; }
static inline bool type_is_integer(const Type *type) { return type->kind <= TYPE_UNSIGNED; }
