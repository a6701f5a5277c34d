// Programs that a compile runs, and the files that they are given. All are in the job's own folder.
#pragma once
#include "host/base/bytes.h"
#include "host/base/list.h"

// Makes the folders on the way to it.
bool tool_write(const char *path, const char *text);
// Adds the output to `log`. A failure's message tells only how the program ended.
bool tool_run(const Texts *command, Bytes *log);
// Adds one word to the text of a file that gcc takes as @FILE. nvcc runs gcc through a shell and splits
// options at commas, so what a user wrote reaches gcc unchanged only by this way.
void tool_add_word(Bytes *file, const char *prefix, const char *text);
