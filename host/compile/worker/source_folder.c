#include "host/compile/worker/source_folder.h"

#include "host/base/toolkit.h"
#include "host/compile/worker/tool.h"
#include "host/compile/worker/unit.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define BLANKS " \t"
#define DETOUR_FOLDER "d/d/d/d/d/d/d/d"

enum { DEEPEST_FOLDER = 16 }; // links can lead in a circle

// Whether only blanks and a `#` stand before this in its line.
static bool begins_directive(const char *text, const char *at) {
  while (at > text && strchr(BLANKS, at[-1])) at--;
  if (at == text || *--at != '#') return false;
  while (at > text && strchr(BLANKS, at[-1])) at--;
  return at == text || at[-1] == '\n';
}

// What follows the next `#include` or `__has_include(` from `at` on, or NULL.
static const char *next_operand(const char *text, const char *at) {
  static const size_t test_length = sizeof "__has_" - 1;
  while ((at = strstr(at, "include"))) {
    bool is_line = begins_directive(text, at);
    bool is_test = (size_t)(at - text) >= test_length && starts_with(at - test_length, "__has_");
    at += strlen("include");
    at += strspn(at, BLANKS);
    if (is_line) return at;
    if (is_test && *at == '(') return at + 1 + strspn(at + 1, BLANKS);
  }
  return NULL;
}

static bool is_in_folder(const char *folder, const char *name) {
  char *path = text_printf("%s%.*s", folder, (int)strcspn(name, "\"\n"), name);
  struct stat file;
  bool found = *name != '/' && stat(path, &file) == 0 && S_ISREG(file.st_mode);
  free(path);
  return found;
}

// An #include line has no way to escape a quote.
static bool has_usable_path(const CompileJob *job) {
  return *job->name == '/' && !strpbrk(job->name, "\"\n");
}

static void add_with_whole_paths(const CompileJob *job, Bytes *text) {
  char *folder = must(strndup(job->name, strrchr(job->name, '/') + 1 - job->name));
  const char *source = bytes_text(&job->source), *copied = source;
  for (const char *operand = source; (operand = next_operand(source, operand));) {
    if (*operand != '"' || !is_in_folder(folder, operand + 1)) continue;
    bytes_printf(text, "%.*s\"%s", (int)(operand - copied), copied, folder);
    copied = operand + 1;
  }
  bytes_printf(text, "%s", copied);
  free(folder);
}

void source_folder_unit_text(const CompileJob *job, Bytes *text) {
  if (!has_usable_path(job)) {
    unit_text(job, text);
    return;
  }
  CompileJob changed = *job;
  changed.source = (Bytes){0};
  add_with_whole_paths(job, &changed.source);
  unit_text(&changed, text);
  bytes_free(&changed.source);
}

static bool needs_search(const CompileJob *job) {
  const char *source = bytes_text(&job->source);
  if (!has_usable_path(job)) return true;
  FOR_EACH(header, job->first_headers) {
    if (**header != '/') return true;
  }
  for (const char *operand = source; (operand = next_operand(source, operand));)
    if (*operand != '"' && *operand != '<') return true;
  return false;
}

// The source finds its own file through a header beside the unit. Any other file that asks for the name meets
// a detour before the source's folder, which leads on to the -I folders.
static bool write_signposts(const char *name, const char *own) {
  char *for_source = text_printf(UNIT_FOLDER "%s", name), *to_own = text_printf("#include \"%s\"\n", own);
  char *for_others = text_printf(DETOUR_FOLDER "%s", name),
       *onwards = text_printf("#include <%s>\n", name + 1);
  bool written = tool_write(for_source, to_own) && tool_write(for_others, onwards);
  free(onwards);
  free(for_others);
  free(to_own);
  free(for_source);
  return written;
}

// The source's folder with its last slash, and another that is searched for headers.
typedef struct {
  const char *own, *other;
} Rivals;

static bool tell_apart(Rivals rivals, const char *name, int depth);

static bool tell_entries_apart(Rivals rivals, const char *name, const char *own, int depth) {
  DIR *listing = depth < DEEPEST_FOLDER ? opendir(own) : NULL;
  if (!listing) return true;
  bool ok = true;
  for (struct dirent *entry; ok && (entry = readdir(listing));) {
    if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
    char *inner = text_printf("%s/%s", name, entry->d_name);
    ok = tell_apart(rivals, inner, depth + 1);
    free(inner);
  }
  closedir(listing);
  return ok;
}

// Writes signposts for each file that both have at `name`, which is "" or begins with a slash, or below it.
static bool tell_apart(Rivals rivals, const char *name, int depth) {
  char *own = text_printf("%s%s", rivals.own, name + (*name == '/')),
       *other = text_printf("%s%s", rivals.other, name);
  struct stat ours, theirs;
  bool ok = true, both_have = stat(other, &theirs) == 0 && stat(own, &ours) == 0;
  if (both_have && (ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino)) {
    if (S_ISDIR(ours.st_mode) && S_ISDIR(theirs.st_mode)) ok = tell_entries_apart(rivals, name, own, depth);
    if (S_ISREG(ours.st_mode) && S_ISREG(theirs.st_mode)) ok = write_signposts(name, own);
  }
  free(other);
  free(own);
  return ok;
}

static bool tell_all_apart(const CompileJob *job, const char *own) {
  FOR_EACH(folder, job->include) {
    if (!tell_apart((Rivals){own, *folder}, "", 0)) return false;
  }
  FOR_EACH(folder, toolkit()->includes) {
    if (!tell_apart((Rivals){own, *folder}, "", 0)) return false;
  }
  return tell_apart((Rivals){own, "/usr/include"}, "", 0);
}

bool source_folder_prepare_search(const CompileJob *job, Texts *folders) {
  if (*job->name != '/' || !needs_search(job)) return true;
  texts_add(folders, DETOUR_FOLDER);
  texts_add(folders, "%.*s", (int)(strrchr(job->name, '/') + 1 - job->name), job->name);
  return !has_usable_path(job) || tell_all_apart(job, folders->items[1]);
}
