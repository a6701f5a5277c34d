// Describes a struct's fields in a table, from which it is sent, stored, copied and freed.
// Such a struct starts as zeros, and owns all that it points to.
#pragma once
#include "host/base/bytes.h"
#include "host/base/failure.h"
#include "host/base/list.h"

#include <jansson.h>

typedef enum {
  SCHEMA_BOOL,
  SCHEMA_INT,
  SCHEMA_DOUBLE,
  SCHEMA_TEXT, // char *, or NULL
  SCHEMA_BYTES,
  SCHEMA_JSON, // json_t *, or NULL
  SCHEMA_LIST,
  SCHEMA_STRUCT,
} SchemaKind;

typedef struct Schema Schema;

typedef struct {
  const char *name;
  size_t offset;
  const Schema *schema;
} Member;

struct Schema {
  SchemaKind kind;
  size_t size;
  const Schema *item;    // of a list
  const Member *members; // of a struct, up to one without a name
};

extern const Schema bool_schema, int_schema, double_schema, text_schema, bytes_schema, json_schema;
extern const Schema named_text_schema;

// clang-format off
#define STRUCT_SCHEMA(TYPE, ...) {SCHEMA_STRUCT, sizeof(TYPE), .members = (const Member[]){__VA_ARGS__ {0}}}
#define MEMBER(TYPE, field) \
  {#field, offsetof(TYPE, field), _Generic(((TYPE *)0)->field, bool: &bool_schema, int: &int_schema, \
    double: &double_schema, char *: &text_schema, Bytes: &bytes_schema, json_t *: &json_schema)}
#define LIST_MEMBER(TYPE, field, item_schema) \
  {#field, offsetof(TYPE, field), &(const Schema){SCHEMA_LIST, sizeof(AnyList), .item = &(item_schema)}}
// clang-format on

// Equal values give equal bytes. Only the same build of this program can read them.
void schema_encode(const Schema *schema, const void *value, Bytes *to);
// Into zeros, which is what a failure leaves.
bool schema_decode(const Schema *schema, void *value, const char *data, size_t size);
// Into zeros.
void schema_copy(const Schema *schema, void *copy, const void *value);
// Leaves zeros.
void schema_free(const Schema *schema, void *value);

// These set errno and leave the thread's Failure alone.
bool schema_send(const Schema *schema, const void *value, int fd);
bool schema_receive(const Schema *schema, void *value, int fd);
