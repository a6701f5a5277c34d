// What the driver can tell of the GPUs, and of the arguments of a call that has failed.
#pragma once
#include "host/observer/journal_format.h"

#include <cupti_callbacks.h>

// Once the driver has started.
void facts_record_devices(void);
// Only for the first such failure at that site. `call` may be NULL.
void facts_record_failure(Definition site, int result, const CUpti_CallbackData *call);
// Why the driver did not start, or 0.
int facts_start_result(void);
