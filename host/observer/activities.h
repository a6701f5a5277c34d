// What the GPU did, from CUPTI's records to the journal's.
#pragma once
#include <stdbool.h>
#include <stdint.h>

bool activities_start(void);
// A Flush.
void activities_flush(bool is_last);
// Those of a call that the observer makes itself are not recorded.
void activities_disown_copies(uint32_t correlation);
