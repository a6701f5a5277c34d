#include "host/worker/printing.h"

#include "host/base/bytes.h"
#include "host/base/failure.h"

#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

// A call of printf takes this much of the buffer, or more if it holds long strings or many arguments. It
// arrives in at least one piece, and in one for each argument.
enum { RECORD_BYTES = 256 };

static uint64_t capacity;
static _Atomic uint64_t most_used; // the driver also prints from a thread of its own
static atomic_bool is_silent, is_printed_elsewhere;

static ssize_t pass_on(void *unused, const char *text, size_t size) {
  (void)unused;
  if (is_silent) return (ssize_t)size;
  if (syscall(SYS_gettid) != getpid()) is_printed_elsewhere = true;
  most_used += round_up(size + 1, RECORD_BYTES);
  return write_all(STDOUT_FILENO, text, size) ? (ssize_t)size : 0;
}

bool printing_open(void) {
  FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = pass_on});
  // Unbuffered, so that the text is there when the host looks, even after a fault.
  if (!stream || setvbuf(stream, NULL, _IONBF, 0) != 0) return false;
  // Before glibc 2.30, puts and putchar go on using the first stream.
  if (setvbuf(stdout, NULL, _IONBF, 0) != 0) return false;
  stdout = stream;
  return true;
}

void printing_set_capacity(uint64_t bytes) { capacity = bytes; }
void printing_silence(bool on) { is_silent = on; }

// That thread may still be at it when a sync returns, and would lose the rest if the worker ended.
static void await_other_thread(void) {
  enum { QUIET_MICROSECONDS = 20000, MOST_WAITS = 500 };
  for (int i = 0; i < MOST_WAITS && atomic_exchange(&is_printed_elsewhere, false); i++)
    usleep(QUIET_MICROSECONDS);
}

bool printing_check(void) {
  await_other_thread();
  uint64_t used = atomic_exchange(&most_used, 0);
  if (!capacity || used < capacity / 10 * 9) return true;
  return fail(FAILURE_ERROR,
              "kernels printed so much between two syncs that the driver's buffer of %s may have overflowed, "
              "which loses the earliest lines. Print less at a time, or call gpu.limits { printf = bytes } "
              "with more, before any kernel is compiled",
              byte_size((double)capacity).text);
}
