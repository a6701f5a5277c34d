// All memory that the program has, for telling which of it a number points to.
#pragma once
#include "host/base/bytes.h"
#include "host/capture/format.h"

typedef struct {
  uint64_t start, end;
  RangeKind kind;
  const char *symbol;  // of a variable of the kernel's module
  const char *refusal; // what it is, if it cannot be captured
  bool is_reached;
  Bytes pieces; // of SavedPiece, once it is saved
} Area;

typedef struct {
  Bytes areas; // in order of address
  uint64_t lowest, highest;
} Atlas;

// First the variables; then addresses, of which those that lie in no memory are ignored; then atlas_finish.
bool atlas_add_variable(Atlas *atlas, void *module, const char *symbol);
bool atlas_add_addresses(Atlas *atlas, Bytes *addresses);
void atlas_finish(Atlas *atlas);
void atlas_free(Atlas *atlas);

// The area that holds the address, or else ends there; or NULL.
Area *atlas_find(const Atlas *atlas, uint64_t address);
