// What has been seen of each instruction of the kernels that ran.
#pragma once
#include <jansson.h>
#include <stdint.h>

typedef struct {
  uint32_t crc; // of its cubin
  const char *symbol;
  uint64_t offset;
} InstructionPlace;

// Adds to kernels[symbol][crc][table][offset][name].
void sightings_add(json_t *kernels, InstructionPlace place, const char *table, const char *name,
                   uint64_t amount);
