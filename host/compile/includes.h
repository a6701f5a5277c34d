// Follows a job's #include lines through the user's own headers, without preprocessing them.
#pragma once
#include "host/compile/job.h"

// Sets the job's local_headers and toolkit_headers, and so makes them part of its key in the cache.
void includes_survey(CompileJob *job);
// The path of one of the toolkit's headers, which the caller frees; or NULL. There must be a toolkit.
char *includes_find_in_toolkit(const char *name);
