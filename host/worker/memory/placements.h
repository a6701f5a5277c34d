// The buffers of a capture, which lie at its program's addresses. They share mappings, which go with the
// last.
#pragma once
#include "host/worker/regions.h"

// For a region that has been removed. The device must be done with it.
bool placement_leave(struct Placement *placement);
