// CUPTI holds the GPU's records back. This has them delivered before a crash or a signal can lose them.
#pragma once
#include <stdbool.h>

// With `is_last`, the process is ending, and records of work that has not finished are wanted too.
typedef void Flush(bool is_last);

// Calls `flush` now and then on a thread of its own, and before a signal ends the process.
bool flushing_start(Flush *flush);
// After a call that has waited for the GPU, for a program that leaves by _exit. It does nothing once that has
// taken its share of the time.
void flushing_after_wait(void);
// After a fault, which no more of the GPU's work follows.
void flushing_after_fault(void);
void flushing_finish(void);
