#include "host/base/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static _Thread_local Failure current;

void failure_set(FailureKind kind, const char *format, ...) {
  Failure next = {.kind = kind};
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(next.message, sizeof next.message, format, arguments);
  va_end(arguments);
  current = next;
}

const Failure *failure(void) { return &current; }

void failure_restore(const Failure *cause, bool is_clean) {
  if (is_clean || current.kind != FAILURE_FAULT || cause->kind == FAILURE_FAULT) current = *cause;
}

void *must(void *allocated) {
  if (allocated) return allocated;
  fputs("culua: out of host memory\n", stderr);
  _Exit(EXIT_FAILURE);
}
