#include "host/compile/worker/opened_headers.h"

#include "host/base/bytes.h"
#include "host/base/failure.h"
#include "host/base/toolkit.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

static _Thread_local json_t *opened; // a set of paths, during a compile
static struct timespec began;
static const char *no_header;

// NVRTC takes one in a header for code.
static void skip_byte_order_mark(FILE *file) {
  char start[3];
  if (fread(start, 1, sizeof start, file) != sizeof start || memcmp(start, "\xEF\xBB\xBF", sizeof start) != 0)
    rewind(file);
}

void opened_headers_add(const char *path) { json_object_set_new_nocheck(opened, path, json_true()); }

static bool is_header(const char *path) {
  if (no_header && strcmp(path, no_header) == 0) return false;
  return !starts_with(path, "/proc/") && !starts_with(path, "/sys/");
}

FILE *fopen(const char *path, const char *mode) { // NOLINT: the C library's parameters have reserved names
  static FILE *(*_Atomic next)(const char *, const char *);
  if (!next) next = must(dlsym(RTLD_NEXT, "fopen"));
  FILE *file = next(path, mode);
  if (file && opened && *mode == 'r' && is_header(path)) {
    opened_headers_add(path);
    skip_byte_order_mark(file);
  }
  return file;
}

void opened_headers_begin(const char *passed_over) {
  no_header = passed_over;
  opened = must(json_object());
  clock_gettime(CLOCK_REALTIME_COARSE, &began); // the clock that stamps files
}

static bool has_changed(const char *path) {
  struct stat file;
  return stat(path, &file) != 0 || file.st_ctime > began.tv_sec ||
         (file.st_ctime == began.tv_sec && file.st_ctim.tv_nsec >= began.tv_nsec);
}

void opened_headers_end(CompileResult *result) {
  json_t *unused;
  const char *path;
  Bytes text = {0};
  json_object_foreach(opened, path, unused) {
    bytes_clear(&text);
    if (!bytes_append_file(&text, path)) continue; // a folder
    result->unsettled |= has_changed(path);
    HeaderRead *header = LIST_ADD(&result->headers);
    text_set(&header->path, path);
    header->is_system = toolkit_has_header(toolkit(), path);
    text_set(&header->hash, digest(text.data, text.size).hex);
  }
  bytes_free(&text);
  json_decref(opened);
  opened = NULL;
}
