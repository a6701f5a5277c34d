// The part that writes the journal: every call, and all that the GPU did.
#pragma once
#include "host/observer/part.h"

extern const Part recorder_part;
