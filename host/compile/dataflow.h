// Proves from PTX that a kernel only reads, or only writes, through a parameter. Such memory need not be
// restored between timing samples, which would disturb the cache. `const` proves nothing: it can be cast
// away.
#pragma once
#include <jansson.h>

// Sets "read" and "written" in each of `params`, whose PTX names are `names`.
// Cuts `body` into pieces.
void dataflow_find_access(char *body, const json_t *names, json_t *params);
