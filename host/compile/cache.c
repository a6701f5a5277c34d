#include "host/compile/cache.h"

#include "host/base/failure.h"
#include "host/base/toolkit.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

static char *folder;
static size_t size_limit = (size_t)512 << 20;

static void configure(void) {
  const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME"), *limit = getenv("CULUA_CACHE_BYTES");
  if (base && *base == '/')
    folder = text_printf("%s/culua", base);
  else if (home && *home)
    folder = text_printf("%s/.cache/culua", home);
  if (limit && strtod(limit, NULL) >= 1) size_limit = (size_t)strtod(limit, NULL);
}

// NULL if there is neither XDG_CACHE_HOME nor HOME.
static const char *cache_folder(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, configure);
  return folder;
}

// Stands for a version, which would take loading the library to ask for.
static void append_identity(Bytes *key, const char *path) {
  struct stat file = {0};
  stat(path, &file);
  bytes_printf(key, "%s %jd %jd.%ld\n", path, (intmax_t)file.st_size, (intmax_t)file.st_mtime,
               file.st_mtim.tv_nsec);
}

static void append_nvcc(Bytes *key) {
  static const char *const settings[] = {"NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "CPATH"};
  char *path = toolkit_program("nvcc");
  append_identity(key, path ? path : "");
  free(path);
  for (size_t i = 0; i < COUNT_OF(settings); i++) {
    const char *value = getenv(settings[i]);
    bytes_printf(key, "%s\n", value ? value : "");
  }
}

Digest cache_key(const CompileJob *job) {
  Bytes key = {0};
  append_nvcc(&key);
  append_identity(&key, toolkit()->nvrtc);
  FOR_EACH(include, toolkit()->includes) bytes_printf(&key, "%s\n", *include);
  append_identity(&key, "/proc/self/exe");
  schema_encode(&job_schema, job, &key);
  Digest result = digest(key.data, key.size);
  bytes_free(&key);
  return result;
}

static bool is_unchanged(const HeaderRead *header) {
  Bytes text = {0};
  bool same =
      bytes_append_file(&text, header->path) && strcmp(digest(text.data, text.size).hex, header->hash) == 0;
  bytes_free(&text);
  return same;
}

// An entry is an encoded result followed by its digest.
static bool decode_entry(const Bytes *entry, CompileResult *result) {
  if (entry->size <= sizeof(Digest)) return false;
  size_t size = entry->size - sizeof(Digest);
  if (memcmp(digest(entry->data, size).hex, entry->data + size, sizeof(Digest)) != 0) return false;
  if (!schema_decode(&result_schema, result, entry->data, size)) return false;
  FOR_EACH(header, result->headers) {
    if (!is_unchanged(header)) return false;
  }
  return true;
}

bool cache_load(const Digest *key, CompileResult *result) {
  if (!cache_folder()) return false;
  char *path = text_printf("%s/%s", folder, key->hex);
  Bytes entry = {0};
  bool hit = bytes_append_file(&entry, path) && decode_entry(&entry, result);
  if (hit)
    utimensat(AT_FDCWD, path, NULL, 0); // eviction goes by last use
  else
    result_free(result);
  bytes_free(&entry);
  free(path);
  return hit;
}

typedef struct {
  double used;
  size_t size;
  char name[48];
} Listed;

static int newest_first(const void *left, const void *right) {
  double a = ((const Listed *)left)->used, b = ((const Listed *)right)->used;
  return (a < b) - (a > b);
}

static void evict_down_to(const char *path, size_t bytes) {
  DIR *listing = opendir(path);
  if (!listing) return;
  Bytes list = {0};
  for (struct dirent *item; (item = readdir(listing));) {
    struct stat file;
    Listed listed;
    bool is_ours = strspn(item->d_name, "0123456789abcdef") == sizeof(Digest) - 1;
    if (!is_ours || strlen(item->d_name) >= sizeof listed.name) continue;
    if (fstatat(dirfd(listing), item->d_name, &file, 0) != 0) continue;
    listed.used = (double)file.st_mtime + (double)file.st_mtim.tv_nsec * 1e-9;
    listed.size = file.st_size;
    memcpy(listed.name, item->d_name, strlen(item->d_name) + 1);
    bytes_append(&list, &listed, sizeof listed);
  }
  Listed *files = (Listed *)list.data;
  size_t count = list.size / sizeof *files, total = 0;
  if (count) qsort(files, count, sizeof *files, newest_first);
  for (size_t i = 0; i < count; i++)
    if ((total += files[i].size) > bytes) unlinkat(dirfd(listing), files[i].name, 0);
  bytes_free(&list);
  closedir(listing);
}

static void make_folders(char *path) {
  for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    mkdir(path, 0700);
    *slash = '/';
  }
}

static void account_for(size_t bytes) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static size_t allowance;
  pthread_mutex_lock(&lock);
  if (bytes > allowance) {
    allowance = size_limit / 8;
    evict_down_to(folder, size_limit - allowance); // room for what this process writes before it looks again
  } else {
    allowance -= bytes;
  }
  pthread_mutex_unlock(&lock);
}

void cache_store(const Digest *key, const CompileResult *result) {
  if (!cache_folder()) return;
  Bytes entry = {0};
  schema_encode(&result_schema, result, &entry);
  Digest checksum = digest(entry.data, entry.size);
  bytes_append(&entry, &checksum, sizeof checksum);
  char *path = text_printf("%s/%s", folder, key->hex), *draft = text_printf("%s.XXXXXX", path);
  make_folders(path);
  int fd = mkostemp(draft, O_CLOEXEC);
  if (fd >= 0) {
    bool written = write_all(fd, entry.data, entry.size);
    if (close(fd) != 0 || !written || rename(draft, path) != 0) unlink(draft);
    account_for(entry.size);
  }
  free(draft);
  free(path);
  bytes_free(&entry);
}

static int on_entry(int (*call)(const char *), const Digest *key) {
  if (!cache_folder()) return -1;
  char *path = text_printf("%s/%s", folder, key->hex);
  int status = call(path);
  free(path);
  return status;
}

static int check_exists(const char *path) { return access(path, F_OK); }

bool cache_has(const Digest *key) { return on_entry(check_exists, key) == 0; }

void cache_forget(const Digest *key) { on_entry(unlink, key); }

// The folder of large files may hold twice the limit, and the usual file is half of this.
static const size_t room_for_large = (size_t)512 << 20;

bool cache_takes_large(void) {
  struct rlimit file_size;
  if (!cache_folder() || 2 * size_limit < room_for_large) return false;
  return getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur == RLIM_INFINITY;
}

char *cache_large_path(const char *name, const char *suffix) {
  return text_printf("%s/headers/%s%s", folder, name, suffix);
}

void cache_trim_large(void) {
  char *path = cache_large_path("", "");
  evict_down_to(path, 2 * size_limit);
  free(path);
}

// Each key has a byte of one file, so that there are no lock files to evict.
static bool lock_byte(int fd, const Digest *key) {
  enum { OFFSET_DIGITS = 7 };
  long offset = strtol(key->hex + sizeof key->hex - 1 - OFFSET_DIGITS, NULL, 16);
  struct flock byte = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1};
  return TEMP_FAILURE_RETRY(fcntl(fd, F_OFD_SETLKW, &byte)) == 0;
}

static bool disk_has_room(int fd) {
  struct statvfs disk;
  return fstatvfs(fd, &disk) == 0 && disk.f_bavail * disk.f_frsize >= 2 * room_for_large;
}

int cache_lock(const Digest *key) {
  char *path = cache_large_path("lock", "");
  make_folders(path);
  int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  free(path);
  if (fd < 0 || (disk_has_room(fd) && lock_byte(fd, key))) return fd;
  close(fd);
  return -1;
}
