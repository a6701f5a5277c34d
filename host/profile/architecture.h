// Which architecture a program is to be built for.
#pragma once

// 90 for sm_90, if all the machine's GPUs are of that one; otherwise, or if NVML cannot tell, 0. This takes
// a tenth of the time that the driver needs to start.
int common_architecture(void);
