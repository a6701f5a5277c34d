// What a function of the driver or the runtime does, by its name: numbers differ between their versions.
#pragma once
#include "host/observer/journal_format.h"

#include <cupti_callbacks.h>
#include <stdbool.h>

typedef struct {
  Definition name;
  uint8_t phase;
  bool returns_status : 1, names_kernel : 1, waits : 1;
  int8_t captures; // 1 if it begins the capture of a graph, and -1 if it ends one
} __attribute__((aligned(8))) CallKind;

CallKind call_kind(CUpti_CallbackDomain domain, CUpti_CallbackId id, const char *name);
