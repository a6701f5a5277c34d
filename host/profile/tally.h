// Sums up the journals of a run, however long they are, into what a report needs.
#pragma once
#include "host/profile/program.h"

#include <jansson.h>

// A Tallied, as bindings/culua/profile/journals.d.lua has it; NULL on failure. The paths end with NULL.
json_t *tally_journals(const char *const *paths, const Ending *ending);
