// Asks culua's own rule on behalf of cuda.sh, as the culua beside this program would.
// Usage: toolkit ARCH DRIVER wanted|include|version|PROGRAM. It fails if there is no such thing.
#include "host/base/toolkit.h"
#include "host/base/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *program;

// The rest of process.c needs libraries that may be for another machine.
const char *process_path(void) { return program; }

int main(int count, char **arguments) {
  if (count != 4 || !(program = realpath(arguments[0], NULL))) return EXIT_FAILURE;
  ToolkitNeed need = {(int)strtol(arguments[1], NULL, 10), (int)strtol(arguments[2], NULL, 10)};
  const char *question = arguments[3];
  if (strcmp(question, "wanted") == 0) return printf("%d\n", toolkit_wanted(need)) < 0;
  toolkit_aim(need);
  const Toolkit *chosen = toolkit();
  if (!chosen || !chosen->is_whole) return EXIT_FAILURE;
  if (strcmp(question, "version") == 0) return printf("%d\n", chosen->version) < 0;
  const char *path = strcmp(question, "include") == 0 ? chosen->include : toolkit_program(question);
  return !path || puts(path) < 0;
}
