// Runs a user's program in culua's place: with its descriptors, terminal and process group.
#pragma once
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
  const char *path; // looked for in the PATH if it has no slash
  const char *const *arguments;
  const char *const *settings; // each NAME=VALUE, added to the environment
} Program;

typedef struct {
  pid_t pid;
  int status;        // as wait gives it
  double start, end; // by clock_now
} Ending;

// Signals that would end this process go to the program meanwhile. If it cannot start, errno tells why.
bool program_run(const Program *program, Ending *ending);
