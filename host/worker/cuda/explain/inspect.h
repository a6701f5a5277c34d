// Runs work under each of CUPTI's three ways of looking into a kernel.
#pragma once
#include "host/worker/backend.h"

bool inspect(const Inspection *inspection, json_t *evidence, Bytes *cubins);
