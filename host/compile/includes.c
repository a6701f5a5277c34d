#include "host/compile/includes.h"

#include "host/base/embedded.h"
#include "host/base/failure.h"
#include "host/base/toolkit.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { DEEPEST_INCLUDE = 64 };

typedef struct {
  CompileJob *job;
  json_t *seen; // a set of its local_headers
} Survey;

static char *file_in(const char *folder, int folder_length, const char *name) {
  char *path = *name == '/' ? text_printf("%s", name) : text_printf("%.*s/%s", folder_length, folder, name);
  struct stat file;
  char *found = stat(path, &file) == 0 && S_ISREG(file.st_mode) ? realpath(path, NULL) : NULL;
  free(path);
  return found;
}

static char *find_local(const Survey *survey, const char *includer, const char *name, bool quoted) {
  const char *slash = strrchr(includer, '/');
  char *path = quoted && slash ? file_in(includer, (int)(slash - includer), name) : NULL;
  FOR_EACH(folder, survey->job->include) {
    if (!path) path = file_in(*folder, (int)strlen(*folder), name);
  }
  return path;
}

char *includes_find_in_toolkit(const char *name) {
  char *nested = text_printf("cccl/%s", name), *path = NULL;
  FOR_EACH(folder, toolkit()->includes) {
    if (!path) path = file_in(*folder, (int)strlen(*folder), name);
    if (!path) path = file_in(*folder, (int)strlen(*folder), nested);
  }
  free(nested);
  return path;
}

static void note_toolkit_header(Survey *survey, const char *name) {
  char *stand_in = text_printf("kernels/include/%s", name), *path = includes_find_in_toolkit(name);
  if (path && !embedded_find(stand_in)) named_texts_set(&survey->job->toolkit_headers, name, path);
  free(path);
  free(stand_in);
}

static void scan(Survey *survey, const char *includer, const char *text, int depth);

static void visit_local(Survey *survey, const char *path, int depth) {
  if (json_object_get(survey->seen, path)) return;
  json_object_set_new_nocheck(survey->seen, path, json_true());
  texts_add(&survey->job->local_headers, "%s", path);
  Bytes text = {0};
  if (depth < DEEPEST_INCLUDE && bytes_append_file(&text, path))
    scan(survey, path, bytes_text(&text), depth + 1);
  bytes_free(&text);
}

static void follow(Survey *survey, const char *includer, const char *name, bool quoted, int depth) {
  char *path = find_local(survey, includer, name, quoted);
  if (path)
    visit_local(survey, path, depth);
  else
    note_toolkit_header(survey, name);
  free(path);
}

static void scan(Survey *survey, const char *includer, const char *text, int depth) {
  // What __has_include asks for counts too, and a mention in a comment does no harm.
  for (const char *at = text; (at = strstr(at, "include"));) {
    at += strlen("include");
    at += strspn(at, " \t(");
    if (*at != '"' && *at != '<') continue;
    char *name = must(strndup(at + 1, strcspn(at + 1, "\">\n")));
    follow(survey, includer, name, *at == '"', depth);
    free(name);
  }
}

void includes_survey(CompileJob *job) {
  texts_free(&job->local_headers);
  named_texts_free(&job->toolkit_headers);
  Survey survey = {job, must(json_object())};
  scan(&survey, job->name, bytes_text(&job->source), 0);
  json_decref(survey.seen);
}
