#include "host/compile/worker/heap_pages.h"

#include "host/base/failure.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>

static uintptr_t heap_start;
static size_t heap_bytes;

void heap_pages_take_over(void *start, size_t bytes) {
  heap_start = (uintptr_t)start;
  heap_bytes = bytes;
}

// A precompiled header that has just been evicted has no name either, but is open only for reading.
static bool is_temporary(int fd) {
  struct stat file;
  return (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR && fstat(fd, &file) == 0 && file.st_nlink == 0;
}

// NOLINTNEXTLINE: the C library's parameters have reserved names
void *mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset) {
  static __typeof__(mmap) *_Atomic next;
  if (!next) next = must(dlsym(RTLD_NEXT, "mmap"));
  bool is_in_heap = (uintptr_t)address - heap_start < heap_bytes && flags == (MAP_PRIVATE | MAP_FIXED);
  if (is_in_heap && is_temporary(fd)) return next(address, bytes, protection, flags | MAP_ANONYMOUS, -1, 0);
  return next(address, bytes, protection, flags, fd, offset);
}
