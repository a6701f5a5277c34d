// A precompiled header serves all values of a job's defines, so it must depend on none. It is made with each
// defined as a text that is an error to expand, and is dropped if a header asks whether one is defined.
//
// The file is named by its digest. An ordinary entry of the cache, its manifest, holds that name and the
// headers that went into it, which the cache checks. A manifest that is not `ok` says not to try again.
#include "host/compile/worker/precompiled.h"

#include "host/base/toolkit.h"
#include "host/compile/cache.h"
#include "host/compile/includes.h"
#include "host/compile/worker/heavy_includes.h"
#include "host/compile/worker/nvrtc.h"
#include "host/compile/worker/unit.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".pch"

// What a job's precompiled header is made from.
typedef struct {
  CompileJob job;
  Texts withheld; // the names of the defines that it must not depend on
  bool debug;
  Digest key;
} Recipe;

static void withhold(Recipe *recipe, const char *define) {
  char *name = must(strndup(define, strcspn(define, "(")));
  named_texts_set(&recipe->job.defines, name, UNIT_POISON);
  *LIST_ADD(&recipe->withheld) = name;
}

// Leaves out all that the headers cannot depend on, so that many jobs have the same recipe.
static bool write_recipe(const CompileJob *job, Recipe *recipe) {
  CompileJob *headers = &recipe->job;
  const char *slash = strrchr(job->name, '/');
  headers->name = text_printf("%.*s<headers>", slash ? (int)(slash + 1 - job->name) : 0, job->name);
  headers->precompiled_length = job->precompiled_length;
  bytes_append(&headers->source, job->source.data, job->precompiled_length);
  text_set(&headers->arch, job->arch);
  FOR_EACH(folder, job->include) texts_add(&headers->include, "%s", *folder);
  FOR_EACH(header, job->first_headers) texts_add(&headers->first_headers, "%s", *header);
  FOR_EACH(flag, job->flags) texts_add(&headers->flags, "%s", *flag);
  FOR_EACH(define, job->defines) {
    if (unit_is_for_toolkit(define->name))
      named_texts_add(&headers->defines, define->name, define->text);
    else
      withhold(recipe, define->name);
  }
  FOR_EACH(name, job->switched_off) {
    if (unit_is_for_toolkit(*name)) return false;
    withhold(recipe, *name);
  }
  includes_survey(headers);
  return !heavy_includes_mention(headers, &recipe->withheld);
}

static bool find_key(Recipe *recipe) {
  char *layout = nvrtc_prepare_precompiling();
  if (!layout) return false;
  char *whole = text_printf("%s %s %d", cache_key(&recipe->job).hex, layout, recipe->debug);
  recipe->key = digest(whole, strlen(whole));
  free(whole);
  free(layout);
  return true;
}

static bool digest_of(const char *path, Digest *result) {
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return false;
  struct stat file;
  void *data = fstat(fd, &file) == 0 ? mmap(NULL, file.st_size, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0)
                                     : MAP_FAILED;
  close(fd);
  if (data == MAP_FAILED) return false;
  *result = digest(data, file.st_size);
  munmap(data, file.st_size);
  return true;
}

static Digest last_checked; // NVRTC trusts the file, so each worker checks it before its first use

static char *path_of(const char *name) { return cache_large_path(name, SUFFIX); }

static bool is_intact(const char *name) {
  char *path = path_of(name);
  Digest found = last_checked;
  bool exists = utimensat(AT_FDCWD, path, NULL, 0) == 0; // eviction goes by last use
  if (exists && strcmp(found.hex, name) != 0 && digest_of(path, &found)) last_checked = found;
  free(path);
  return exists && strcmp(found.hex, name) == 0;
}

// A manifest's image is the name of its file.
static bool load_manifest(const Recipe *recipe, CompileResult *manifest) {
  bool is_current = cache_load(&recipe->key, manifest);
  if (is_current && (!manifest->ok || is_intact(bytes_text(&manifest->image)))) return true;
  cache_forget(&recipe->key);
  result_free(manifest);
  return false;
}

// A warning is not repeated to those who use the file. Those in the toolkit's headers are never shown.
static bool has_warning_to_show(const char *log) {
  for (const char *at = log; (at = strstr(at, "): warning")); at++) {
    const char *line = memrchr(log, '\n', at - log);
    if (!toolkit_has_header(toolkit(), line ? line + 1 : log)) return true;
  }
  return false;
}

static bool is_usable(const Recipe *recipe, const CompileResult *made) {
  if (made->unsettled || has_warning_to_show(bytes_text(&made->log))) return false;
  return !heavy_includes_test(made, &recipe->withheld);
}

static bool keep(const char *draft, CompileResult *manifest) {
  if (!digest_of(draft, &last_checked)) return false;
  bytes_printf(&manifest->image, "%s", last_checked.hex);
  char *path = path_of(last_checked.hex);
  bool kept = rename(draft, path) == 0;
  free(path);
  return kept;
}

static void make(Recipe *recipe, CompileResult *manifest) {
  char *draft = cache_large_path(recipe->key.hex, ".draft");
  bool made = nvrtc_precompile(&recipe->job, recipe->debug, draft, manifest);
  manifest->ok = made && is_usable(recipe, manifest) && keep(draft, manifest);
  if (!manifest->ok) unlink(draft);
  free(draft);
  if (!manifest->unsettled) cache_store(&recipe->key, manifest);
  cache_trim_large();
}

static bool obtain(Recipe *recipe, CompileResult *manifest) {
  if (load_manifest(recipe, manifest)) return manifest->ok;
  int lock = cache_lock(&recipe->key);
  if (lock < 0) return false;
  bool is_made = cache_has(&recipe->key);
  if (!is_made) make(recipe, manifest);
  close(lock); // first, so that those who waited check the files side by side
  if (is_made && !load_manifest(recipe, manifest)) return false;
  return manifest->ok;
}

static bool find_manifest(const CompileJob *job, bool debug, CompileResult *manifest) {
  Recipe recipe = {.debug = debug};
  bool found = write_recipe(job, &recipe) && find_key(&recipe) && obtain(&recipe, manifest);
  job_free(&recipe.job);
  texts_free(&recipe.withheld);
  return found;
}

// NVRTC says in its first line that it uses the file. If it does not, it has complained instead.
static bool take_notice(Bytes *log) {
  const char *text = bytes_text(log), *end = strchr(text, '\n');
  const char *notice = strstr(text, ": using precompiled header file");
  if (!notice || !end || notice > end) return false;
  bytes_drop_line(log);
  return true;
}

// False if the result, good or bad, does not count.
static bool compile_with(CompileJob *job, bool debug, const CompileResult *manifest, CompileResult *result) {
  job->precompiled = path_of(bytes_text(&manifest->image));
  result->ok = nvrtc_compile(job, debug, result);
  if (!take_notice(&result->log) || strstr(bytes_text(&result->log), "nternal error")) return false;
  result->used_precompiled = true;
  FOR_EACH(header, manifest->headers) {
    *LIST_ADD(&result->headers) =
        (HeaderRead){must(strdup(header->path)), must(strdup(header->hash)), header->is_system};
  }
  return true;
}

bool precompiled_compile(const CompileJob *job, bool debug, CompileResult *result) {
  int length = job->cache && cache_takes_large() ? heavy_includes_length(job) : 0;
  if (!length) return nvrtc_compile(job, debug, result);
  CompileJob split = job_copy(job);
  CompileResult manifest = {0};
  split.precompiled_length = length;
  bool counts = find_manifest(&split, debug, &manifest) && compile_with(&split, debug, &manifest, result);
  result_free(&manifest);
  job_free(&split);
  if (counts) return result->ok;
  result_free(result);
  return nvrtc_compile(job, debug, result);
}
