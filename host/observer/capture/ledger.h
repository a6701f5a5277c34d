// What the program has made that a launch may depend on. The driver can list none of it.
#pragma once
#include "host/observer/capture/launches.h"

// After each call to the driver.
void ledger_notice_exit(CUpti_CallbackId id, const CUpti_CallbackData *call);

typedef struct {
  void *addresses; // a tree of those where memory has been allocated, though it may be free again
  void *textures;  // a tree of the handles of those that have no view
  size_t viewed_textures, surfaces; // that have ever been made
  size_t open_graph_captures;
  uint64_t stack_limit, heap_limit; // or 0
} Ledger;

// While no other thread is calling the driver.
const Ledger *ledger(void);
// Safe on any thread.
bool ledger_is_building_graph(void);
