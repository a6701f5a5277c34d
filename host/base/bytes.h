// A growable run of bytes, always followed by a NUL so that it can be read as text.
#pragma once
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

typedef struct {
  char *data;
  size_t size, capacity;
} Bytes;

// Adds `size` uninitialised bytes and returns them.
void *bytes_extend(Bytes *bytes, size_t size);
void bytes_append(Bytes *bytes, const void *data, size_t size);
void bytes_printf(Bytes *bytes, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Takes the first line off a text.
void bytes_drop_line(Bytes *text);
void bytes_clear(Bytes *bytes);
void bytes_free(Bytes *bytes);
const char *bytes_text(const Bytes *bytes);

// These set errno and leave the thread's Failure alone.
bool bytes_append_file(Bytes *bytes, const char *path);
bool write_file(const char *path, const void *data, size_t size);
bool write_all(int fd, const void *data, size_t size);
bool read_all(int fd, void *data, size_t size);

// XXH3, 128 bits, in hexadecimal.
typedef struct {
  char hex[33];
} Digest;
Digest digest(const void *data, size_t size);
// Of the rest of a file, whose size it returns. Gives -1 and sets errno if reading fails or `stop` is set.
ssize_t digest_file(int fd, const volatile sig_atomic_t *stop, Digest *result);

// "1.50 GiB", for messages.
typedef struct {
  char text[24];
} ByteSize;
ByteSize byte_size(double bytes);

char *text_printf(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool starts_with(const char *text, const char *prefix);

static inline size_t round_up(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

// For Bytes that hold an array of TYPE. `item` points to each in turn.
#define COUNT_IN(TYPE, bytes) ((bytes)->size / sizeof(TYPE))
#define FOR_EACH_IN(TYPE, item, bytes)                                                                       \
  for (__typeof__(TYPE) *item = (void *)(bytes)->data; item && (char *)item < (bytes)->data + (bytes)->size; \
       item++)
