// What the GPU did, from CUPTI's records to the journal's.
#pragma once
#include <stdbool.h>

bool activities_start(void);
// A Flush.
void activities_flush(bool is_last);
