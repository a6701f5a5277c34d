// Runs the threads of one block as fibers on the calling thread, so that they can wait for each other.
#pragma once
#include "host/cpu/abi.h"

void block_run_threads(const CpuExport *kernel, const CpuBlock *block);
int block_barrier(unsigned long long site, int vote, int *arrived);
const unsigned long long *block_exchange(unsigned mask, unsigned long long site, unsigned long long value,
                                         unsigned *present);
