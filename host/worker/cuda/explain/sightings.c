#include "host/worker/cuda/explain/sightings.h"

#include "host/base/failure.h"

#include <inttypes.h>
#include <stdio.h>

static json_t *object_in(json_t *holder, const char *key) {
  if (!json_object_get(holder, key)) json_object_set_new_nocheck(holder, key, must(json_object()));
  return json_object_get(holder, key);
}

static json_t *object_at(json_t *holder, uint64_t number) {
  char key[24];
  snprintf(key, sizeof key, "%" PRIu64, number);
  return object_in(holder, key);
}

void sightings_add(json_t *kernels, InstructionPlace place, const char *table, const char *name,
                   uint64_t amount) {
  if (!amount || !place.symbol) return;
  json_t *kernel = object_at(object_in(kernels, place.symbol), place.crc);
  json_t *instruction = object_at(object_in(kernel, table), place.offset);
  json_int_t before = json_integer_value(json_object_get(instruction, name));
  json_object_set_new(instruction, name, json_integer(before + (json_int_t)amount));
}
