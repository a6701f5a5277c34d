#include "host/observer/journal.h"

#include "host/base/bytes.h"
#include "host/base/failure.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { WINDOW = 1 << 20 };

// Only a window of the file is mapped, so that the program's memory does not grow with it. No descriptor is
// kept, since programs close those that they do not know.
static struct {
  pthread_mutex_t lock;
  char *path;
  JournalHeader *header;
  char *window;
  size_t window_start, end; // in the file
  void *definitions;        // a tree of Known
  Definition last_definition;
} journal = {.lock = PTHREAD_MUTEX_INITIALIZER, .end = sizeof(JournalHeader)};

uint64_t journal_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

// The room is taken first, or a full disk would crash the program at a later write. So would its own limit.
static int take_room(int fd, size_t start, size_t size) {
  struct rlimit file_size;
  if (getrlimit(RLIMIT_FSIZE, &file_size) == 0 && start + size > file_size.rlim_cur) return EFBIG;
  int error;
  do error = posix_fallocate(fd, (off_t)start, (off_t)size);
  while (error == EINTR);
  return error;
}

// NULL, with errno set, on failure.
static void *map_part(size_t start, size_t size) {
  int fd = open(journal.path, O_RDWR | O_CLOEXEC);
  if (fd < 0) return NULL;
  int error = take_room(fd, start, size);
  void *part = error ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)start);
  if (!error) error = errno;
  close(fd);
  errno = error;
  return part == MAP_FAILED ? NULL : part;
}

bool journal_open(const char *folder) {
  journal.path = text_printf("%s/" JOURNAL_PREFIX "XXXXXX", folder);
  int fd = mkostemp(journal.path, O_CLOEXEC);
  if (fd < 0) return false;
  close(fd);
  journal.header = map_part(0, sizeof(JournalHeader));
  if (journal.header) journal.header->pid = getpid();
  return journal.header != NULL;
}

JournalHeader *journal_header(void) { return journal.header; }

static bool move_window(void) {
  if (journal.window) munmap(journal.window, WINDOW);
  journal.window_start = journal.end - journal.end % sysconf(_SC_PAGESIZE);
  journal.window = map_part(journal.window_start, WINDOW);
  if (!journal.window) journal.header->write_error = errno;
  return journal.window != NULL;
}

static void append(RecordKind kind, const void *body, size_t size) {
  if (journal.header->write_error) return;
  size_t whole = sizeof(uint32_t) + round_up(size, sizeof(uint32_t));
  bool fits = journal.window && journal.end + whole <= journal.window_start + WINDOW;
  if (!fits && !move_window()) return;
  uint32_t *head = (uint32_t *)(journal.window + (journal.end - journal.window_start));
  memcpy(head + 1, body, size);
  __atomic_store_n(head, RECORD_HEAD(kind, size), __ATOMIC_RELEASE);
  journal.end += whole;
}

void journal_add(RecordKind kind, const void *body, size_t size) {
  pthread_mutex_lock(&journal.lock);
  append(kind, body, size);
  pthread_mutex_unlock(&journal.lock);
}

typedef struct {
  uint32_t head;
  Definition number;
  const void *body;
} Known;

static int compare_known(const void *left, const void *right) {
  const Known *a = left, *b = right;
  if (a->head != b->head) return a->head < b->head ? -1 : 1;
  return memcmp(a->body, b->body, RECORD_SIZE(a->head));
}

static const Known *add_definition(RecordKind kind, const void *body, size_t size) {
  Known *known = must(malloc(sizeof *known + size));
  *known = (Known){RECORD_HEAD(kind, size), ++journal.last_definition, memcpy(known + 1, body, size)};
  must(tsearch(known, &journal.definitions, compare_known));
  append(kind, body, size);
  return known;
}

Definition journal_define(RecordKind kind, const void *body, size_t size) {
  Known wanted = {.head = RECORD_HEAD(kind, size), .body = body};
  pthread_mutex_lock(&journal.lock);
  const Known **found = tfind(&wanted, &journal.definitions, compare_known);
  Definition number = (found ? *found : add_definition(kind, body, size))->number;
  pthread_mutex_unlock(&journal.lock);
  return number;
}

Definition journal_text(const char *text) {
  return text ? journal_define(RECORD_TEXT, text, strnlen(text, LARGEST_RECORD - 1) + 1) : 0;
}

void journal_span(Phase phase, uint64_t start, uint64_t end) {
  journal_add(RECORD_SPAN, &(SpanRecord){start, end, phase}, sizeof(SpanRecord));
}

void journal_trouble(const char *text) {
  Definition number = journal_text(text);
  journal_add(RECORD_TROUBLE, &number, sizeof number);
}
