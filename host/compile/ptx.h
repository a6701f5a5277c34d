// What a module's PTX says about its kernels and variables.
#pragma once
#include "host/compile/packet.h"

// Adds to the result's info:
//   entries: of {symbol, max_threads, synchronizes, lockstep, dynamic_arrays, params: of {size, read,
//   written}},
//            where the last two say how the kernel may use memory reached through that parameter;
//   globals: of {symbol, constant};
//   dynamic_shared: the symbols of `extern __shared__` arrays, of which a kernel uses dynamic_arrays.
void ptx_survey(Packet *result);
