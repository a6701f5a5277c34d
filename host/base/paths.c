#include "host/base/paths.h"

#include "host/base/failure.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_listed(const Texts *paths, const char *path) {
  FOR_EACH(each, *paths) {
    if (strcmp(*each, path) == 0) return true;
  }
  return false;
}

static int newest_first(const void *left, const void *right) {
  return strverscmp(*(char *const *)right, *(char *const *)left);
}

void paths_sort_newest_first(Texts *paths) {
  if (paths->count) qsort(paths->items, paths->count, sizeof *paths->items, newest_first);
}

Texts paths_under(const char *folder, const char *pattern) {
  Texts paths = {0};
  if (!folder || !*folder) return paths;
  char *whole = must(malloc(2 * strlen(folder) + strlen(pattern) + 2)), *end = whole;
  for (; *folder; folder++) {
    if (strchr("\\*?[]{},", *folder)) *end++ = '\\';
    *end++ = *folder;
  }
  sprintf(end, "/%s", pattern);
  glob_t found;
  if (glob(whole, GLOB_BRACE, NULL, &found) == 0)
    for (size_t i = 0; i < found.gl_pathc; i++) texts_add(&paths, "%s", found.gl_pathv[i]);
  globfree(&found);
  free(whole);
  return paths;
}

char *paths_newest(const Texts *folders, const char *pattern) {
  FOR_EACH(folder, *folders) {
    Texts paths = paths_under(*folder, pattern);
    if (!paths.count) continue;
    paths_sort_newest_first(&paths);
    char *newest = must(strdup(paths.items[0]));
    texts_free(&paths);
    return newest;
  }
  return NULL;
}

void paths_add_real(Texts *paths, const char *folder, const char *pattern) {
  Texts found = paths_under(folder, pattern);
  FOR_EACH(match, found) {
    char *real = realpath(*match, NULL);
    if (real && !is_listed(paths, real)) texts_add(paths, "%s", real);
    free(real);
  }
  texts_free(&found);
}

bool paths_exist(const char *folder, const char *pattern) {
  Texts found = paths_under(folder, pattern);
  bool has = found.count > 0;
  texts_free(&found);
  return has;
}

const char *paths_folder_with(const Texts *folders, const char *pattern) {
  FOR_EACH(folder, *folders) {
    if (paths_exist(*folder, pattern)) return *folder;
  }
  return NULL;
}

Texts paths_searched(void) {
  Texts folders = {0};
  for (const char *list = getenv("PATH"); list && *list; list += strspn(list, ":")) {
    int length = (int)strcspn(list, ":");
    if (*list == '/') texts_add(&folders, "%.*s", length, list);
    list += length;
  }
  return folders;
}
