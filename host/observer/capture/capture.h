// The part that saves one launch, for `culua profile --capture`.
#pragma once
#include "host/observer/part.h"

extern const Part capture_part;
