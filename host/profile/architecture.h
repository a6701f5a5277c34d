// What a program is to be built for.
#pragma once
#include "host/base/toolkit.h"

// Its `arch` is 0 unless all the machine's GPUs are of one, and NVML can tell. This takes a tenth of the time
// that the driver needs to start.
ToolkitNeed common_need(void);
