#include "host/compile/includes.h"

#include "host/base/embedded.h"
#include "host/base/failure.h"
#include "host/base/toolkit.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { DEEPEST_INCLUDE = 64 };

typedef struct {
  const json_t *folders;
  json_t *local, *toolkit;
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
  FOR_EACH(folder, survey->folders) {
    if (!path) path = file_in(json_string_value(folder), (int)json_string_length(folder), name);
  }
  return path;
}

static void note_toolkit_header(Survey *survey, const char *name) {
  char *stand_in = text_printf("kernels/include/%s", name), *nested = text_printf("cccl/%s", name);
  int length = (int)strlen(toolkit()->include);
  char *path = file_in(toolkit()->include, length, name);
  if (!path) path = file_in(toolkit()->include, length, nested);
  if (path && !embedded_find(stand_in)) json_object_set_new(survey->toolkit, name, json_string(path));
  free(path);
  free(nested);
  free(stand_in);
}

static void scan(Survey *survey, const char *includer, const char *text, int depth);

static void follow(Survey *survey, const char *includer, const char *name, bool quoted, int depth) {
  char *path = find_local(survey, includer, name, quoted);
  Bytes text = {0};
  if (!path)
    note_toolkit_header(survey, name);
  else if (!json_object_get(survey->local, path) &&
           json_object_set_new(survey->local, path, json_true()) == 0 && depth < DEEPEST_INCLUDE &&
           bytes_append_file(&text, path))
    scan(survey, path, bytes_text(&text), depth + 1);
  bytes_free(&text);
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

void includes_survey(Packet *job) {
  Survey survey = {json_object_get(job->info, "include"), must(json_object()), must(json_object())};
  scan(&survey, json_text(job->info, "name"), bytes_text(&job->text), 0);
  json_object_set_new(job->info, "local", survey.local);
  json_object_set_new(job->info, "toolkit", survey.toolkit);
}
