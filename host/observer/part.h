// The observer's parts share CUPTI's one subscriber. observer.c lists them.
#pragma once
#include <cupti_callbacks.h>
#include <stdbool.h>

// A part's own calls to CUDA, made from these functions, are handed to no part; what they load is.
typedef struct {
  // Within the program's cuInit, so the driver cannot be called yet. A part that has nothing to do returns
  // false, and hears no more.
  bool (*start)(void);
  // Each callback of the driver's, the runtime's and the resource domain, on the thread that caused it. Parts
  // that are listed later hear of a call's entry earlier and of its exit later, so their time is not the
  // call's.
  void (*notice)(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
  // When the program exits, but not if it crashes. May be NULL.
  void (*finish)(void);
} Part;
