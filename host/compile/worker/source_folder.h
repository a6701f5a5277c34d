// Quoted includes, for compilers that read a unit from the job's folder and not from the source's.
// Searching the source's folder with -iquote would do, but that puts it before the -I folders for headers
// too.
#pragma once
#include "host/compile/job.h"

// Where the unit must lie. Deep, because `#include "../x.h"` is looked for from here first, and must find
// nothing.
#define UNIT_FOLDER "u/u/u/u/u/u/u/u"

// As unit_text, with the whole path wherever the source asks by name for a file beside it.
void source_folder_unit_text(const CompileJob *job, Bytes *text);
// For lookups that are beyond that, such as `#include MACRO`: writes some headers, and gives the folders to
// search with -iquote.
bool source_folder_prepare_search(const CompileJob *job, Texts *folders);
