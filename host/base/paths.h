// Finding files by the shell's patterns, braces included. A folder's own name is never a pattern, and NULL or
// "" has nothing under it.
#pragma once
#include "host/base/list.h"

#include <stdbool.h>

Texts paths_under(const char *folder, const char *pattern);
bool paths_exist(const char *folder, const char *pattern);
// Adds the real path of each match, unless it is there already.
void paths_add_real(Texts *paths, const char *folder, const char *pattern);
// The first of the folders that has a match, or NULL.
const char *paths_folder_with(const Texts *folders, const char *pattern);
// In that folder, the match with the highest version in its name, which the caller frees; or NULL.
char *paths_newest(const Texts *folders, const char *pattern);
void paths_sort_newest_first(Texts *paths);
// The folders of the PATH. Relative ones do not count, as workers change theirs.
Texts paths_searched(void);
