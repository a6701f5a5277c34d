#include "host/protocol/queue.h"

#include "host/base/bytes.h"
#include "host/base/process.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { ADVISE_COLLAPSE = 25 }; // MADV_COLLAPSE, from Linux 6.1

void *queue_map(int fd, uint64_t offset, size_t bytes) {
  bytes = round_up(bytes, getpagesize());
  char *room = mmap(NULL, bytes + HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room != MAP_FAILED) {
    size_t before = round_up((uintptr_t)room, HUGE_PAGE) - (uintptr_t)room;
    if (mmap(room + before, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, (off_t)offset) !=
        MAP_FAILED) {
      if (before) munmap(room, before);
      munmap(room + before + bytes, HUGE_PAGE - before);
      return room + before;
    }
    munmap(room, bytes + HUGE_PAGE);
  }
  failure_set(FAILURE_ERROR, "cannot map %s of shared memory: %m", byte_size((double)bytes).text);
  return NULL;
}

bool queue_discard(void *memory, size_t bytes) {
  return (madvise(memory, bytes, MADV_REMOVE) == 0 && munmap(memory, bytes) == 0) ||
         fail_errno("freeing pinned memory");
}

void queue_use_huge_pages(void *memory, size_t bytes) {
#pragma omp parallel for if (bytes > STAGING_BYTES)
  for (size_t page = 0; page < bytes / HUGE_PAGE; page++) {
    volatile char *start = (char *)memory + page * HUGE_PAGE;
    (void)*start; // the kernel collapses only what has a page already
    madvise((void *)start, HUGE_PAGE, ADVISE_COLLAPSE);
  }
}

bool queue_attach(Queue *queue, int fd, const void *data, size_t size) {
  queue->attached_bytes = size;
  if (!size) return true;
  return (lseek(fd, sizeof *queue, SEEK_SET) >= 0 && write_all(fd, data, size)) ||
         fail_errno("shared memory");
}

bool queue_detach(Queue *queue, int fd, Bytes *to) {
  size_t size = queue->attached_bytes;
  queue->attached_bytes = 0;
  if (!size) return true;
  bool ok = lseek(fd, sizeof *queue, SEEK_SET) >= 0 && read_all(fd, bytes_extend(to, size), size);
  if (ok && size > HUGE_PAGE) ok = ftruncate(fd, sizeof *queue) == 0;
  return ok || fail_errno("shared memory");
}

void cursor_advance(Cursor *cursor, uint32_t value) {
  atomic_store(&cursor->value, value);
  if (atomic_load(&cursor->has_sleeper) && atomic_exchange(&cursor->has_sleeper, 0))
    syscall(SYS_futex, &cursor->value, FUTEX_WAKE, 1, NULL, NULL, 0);
}

// Waking a sleeper takes tens of microseconds, so with cores to spare it pays to spin for long.
static double spin_seconds(void) {
  static double seconds;
  if (!seconds) seconds = process_cores() > 3 ? 3e-3 : process_cores() > 1 ? 40e-6 : 1e-9;
  return seconds;
}

static bool spin_until_changed(Cursor *cursor, uint32_t seen) {
  for (double until = 0;;) {
    for (int i = 0; i < 32; i++) {
      if (atomic_load_explicit(&cursor->value, memory_order_acquire) != seen) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      __asm__ volatile("yield");
#endif
    }
    if (!until)
      until = clock_now() + spin_seconds();
    else if (clock_now() > until)
      return false;
  }
}

bool cursor_wait(Cursor *cursor, uint32_t seen, double seconds, bool spin) {
  if (spin && spin_until_changed(cursor, seen)) return true;
  struct timespec limit = {0, (long)(seconds * 1e9)};
  atomic_store(&cursor->has_sleeper, 1);
  syscall(SYS_futex, &cursor->value, FUTEX_WAIT, seen, seconds ? &limit : NULL, NULL, 0);
  atomic_store(&cursor->has_sleeper, 0);
  return atomic_load(&cursor->value) != seen;
}
