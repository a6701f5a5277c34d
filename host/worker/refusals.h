// An explanation makes do with whatever the driver lets it see.
#pragma once
#include <jansson.h>
#include <stdbool.h>

// Notes the present failure as the reason why `what` is missing. False if the device cannot go on.
bool refusal_note(json_t *evidence, const char *what);
