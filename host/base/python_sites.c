#include "host/base/python_sites.h"

#include "host/base/paths.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Whether the prefix sees the packages of others. If it is a virtual environment that does, adds the folder
// of its Python.
static bool read_environment(const char *prefix, Texts *folders) {
  Texts files = paths_under(prefix, "pyvenv.cfg");
  FILE *file = files.count ? fopen(files.items[0], "re") : NULL;
  texts_free(&files);
  if (!file) return true;
  bool sees_others = false;
  for (char line[4096], value[sizeof line]; fgets(line, sizeof line, file);) {
    if (sscanf(line, "home = %[^\r\n]", value) == 1) texts_add(folders, "%s", value);
    if (sscanf(line, "include-system-site-packages = %s", value) == 1)
      sees_others = strcmp(value, "true") == 0;
  }
  fclose(file);
  return sees_others;
}

// pip installs no wheel that Python already sees elsewhere, so a toolkit's parts may lie under several
// prefixes. `pattern` finds the packages under each.
static void add_shared_sites(Texts *sites, const char *prefix, const char *pattern) {
  Texts folders = {0}, on_path = paths_searched();
  const char *user = getenv("PYTHONUSERBASE"), *home = getenv("HOME");
  if (user && *user)
    texts_add(&folders, "%s/bin", user);
  else if (home)
    texts_add(&folders, "%s/.local/bin", home);
  if (read_environment(prefix, &folders)) {
    FOR_EACH(folder, on_path) texts_add(&folders, "%s", *folder);
    FOR_EACH(folder, folders) paths_add_real(sites, dirname(*folder), pattern);
  }
  texts_free(&on_path);
  texts_free(&folders);
}

// `site` is PREFIX/lib/python3.N/site-packages, and has culua's wheel.
static void add_sites_of_wheel(Texts *sites, const char *prefix, char *site, char **python) {
  bool has_pip = paths_exist(site, "pip");
  const char *name = strrchr(dirname(site), '/') + 1;
  Texts words = {0};
  texts_add(&words, "{lib,lib64}/%s/{site,dist}-packages", name);
  texts_add(&words, "%s/bin/%s", prefix, name);
  paths_add_real(sites, prefix, words.items[0]);
  add_shared_sites(sites, prefix, words.items[0]);
  if (has_pip && access(words.items[1], X_OK) == 0) text_set(python, words.items[1]);
  texts_free(&words);
}

Texts python_sites(const char *prefix, char **python) {
  Texts sites = {0}, all = {0};
  paths_add_real(&all, prefix, "{lib,lib64}/python3*/{site,dist}-packages");
  FOR_EACH(site, all) {
    if (!sites.count && paths_exist(*site, "culua-*.dist-info"))
      add_sites_of_wheel(&sites, prefix, *site, python);
  }
  if (!sites.count) return all;
  texts_free(&all);
  return sites;
}
