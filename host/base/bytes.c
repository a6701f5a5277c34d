#include "host/base/bytes.h"

#include "host/base/failure.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

void *bytes_extend(Bytes *bytes, size_t size) {
  if (!bytes->data || bytes->size + size >= bytes->capacity) {
    bytes->capacity = bytes->capacity + bytes->size + size + 64;
    bytes->data = must(realloc(bytes->data, bytes->capacity));
  }
  bytes->size += size;
  bytes->data[bytes->size] = '\0';
  return bytes->data + bytes->size - size;
}

void bytes_append(Bytes *bytes, const void *data, size_t size) {
  void *end = bytes_extend(bytes, size);
  if (size) memcpy(end, data, size);
}

static char *text_vprintf(const char *format, va_list arguments) {
  char *text;
  return must(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *text_printf(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = text_vprintf(format, arguments);
  va_end(arguments);
  return text;
}

void bytes_printf(Bytes *bytes, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = text_vprintf(format, arguments);
  va_end(arguments);
  bytes_append(bytes, text, strlen(text));
  free(text);
}

void bytes_drop_line(Bytes *text) {
  const char *end = strchr(bytes_text(text), '\n');
  size_t length = end ? (size_t)(end + 1 - text->data) : text->size;
  if (!length) return;
  text->size -= length;
  memmove(text->data, text->data + length, text->size + 1);
}

void bytes_clear(Bytes *bytes) {
  bytes->size = 0;
  if (bytes->data) bytes->data[0] = '\0';
}

void bytes_free(Bytes *bytes) {
  free(bytes->data);
  *bytes = (Bytes){0};
}

const char *bytes_text(const Bytes *bytes) { return bytes->data ? bytes->data : ""; }

bool bytes_append_file(Bytes *bytes, const char *path) {
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return false;
  char block[1 << 16];
  ssize_t count;
  while ((count = TEMP_FAILURE_RETRY(read(fd, block, sizeof block))) > 0) bytes_append(bytes, block, count);
  close(fd);
  return count == 0;
}

bool write_all(int fd, const void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t count = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
    if (count < 0) return false;
    done += count;
  }
  return true;
}

bool read_all(int fd, void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t count = TEMP_FAILURE_RETRY(read(fd, (char *)data + done, size - done));
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

bool write_file(const char *path, const void *data, size_t size) {
  int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (fd < 0) return false;
  bool written = write_all(fd, data, size);
  return close(fd) == 0 && written;
}

static Digest digest_of(XXH128_hash_t hash) {
  Digest result;
  snprintf(result.hex, sizeof result.hex, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
  return result;
}

Digest digest(const void *data, size_t size) { return digest_of(XXH3_128bits(data, size)); }

static ssize_t hash_blocks(int fd, const volatile sig_atomic_t *stop, XXH3_state_t *state) {
  char block[1 << 17];
  for (ssize_t size = 0; !*stop;) {
    ssize_t count = TEMP_FAILURE_RETRY(read(fd, block, sizeof block));
    if (count < 0) return -1;
    if (count == 0) return size;
    XXH3_128bits_update(state, block, count); // like the reset, it fails only for a null pointer
    size += count;
  }
  errno = EINTR;
  return -1;
}

ssize_t digest_file(int fd, const volatile sig_atomic_t *stop, Digest *result) {
  XXH3_state_t *state = must(XXH3_createState());
  XXH3_128bits_reset(state);
  ssize_t size = hash_blocks(fd, stop, state);
  *result = digest_of(XXH3_128bits_digest(state));
  XXH3_freeState(state);
  return size;
}

ByteSize byte_size(double bytes) {
  static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++) bytes /= 1024;
  ByteSize result;
  snprintf(result.text, sizeof result.text, "%.4g %s", bytes, units[unit]);
  return result;
}

bool starts_with(const char *text, const char *prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }
