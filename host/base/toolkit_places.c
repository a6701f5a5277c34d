#include "host/base/toolkit_places.h"

#include "host/base/failure.h"
#include "host/base/paths.h"
#include "host/base/process.h"
#include "host/base/python_sites.h"

#include <libgen.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __aarch64__
#define TARGETS "targets/{sbsa,aarch64}-linux"
#define MULTIARCH "aarch64-linux-gnu"
#else
#define TARGETS "targets/x86_64-linux"
#define MULTIARCH "x86_64-linux-gnu"
#endif

// Patterns for where the parts lie under a place's roots.
#define INSTALLED "{" TARGETS ",.,extras/CUPTI}"
#define WHEELS_13 "nvidia/cu13"
#define WHEELS_12                                                                                            \
  "nvidia/{cuda_cccl,cuda_runtime,cuda_nvcc,cuda_nvrtc,cuda_cupti,curand,cublas,cufft,cusparse,cusolver,"    \
  "nvjitlink}"

typedef struct {
  const char *layout;
  Texts roots;
  char *on_path; // a folder of the PATH, whose nvcc tells the root; or NULL
  bool is_inspected;
  Toolkit toolkit;
} Place;

static LIST_OF(Place) places;
static char *python, *user_folder;

// Loading NVRTC to ask it would take far longer, and the name of its built-ins ends in the same numbers.
static int version_in_name(const Toolkit *toolkit, const char *pattern) {
  char *path = paths_newest(&toolkit->libraries, pattern), *end;
  if (!path) return 0;
  long major = strtol(strstr(strrchr(path, '/'), ".so.") + strlen(".so."), &end, 10);
  long minor = *end == '.' ? strtol(end + 1, NULL, 10) : 0;
  free(path);
  return (int)(major * 100 + minor);
}

static void add_root_of_nvcc(Place *place) {
  Texts nvcc = {0};
  paths_add_real(&nvcc, place->on_path, "nvcc");
  FOR_EACH(path, nvcc) texts_add(&place->roots, "%s", dirname(dirname(*path)));
  texts_free(&nvcc);
  texts_add(&place->toolkit.programs, "%s", place->on_path);
}

static void find_folders(Place *place) {
  Toolkit *toolkit = &place->toolkit;
  bool is_installed = strcmp(place->layout, INSTALLED) == 0;
  Texts parts = {0};
  FOR_EACH(root, place->roots) {
    paths_add_real(&parts, *root, place->layout);
    paths_add_real(&toolkit->programs, *root, "bin");
  }
  FOR_EACH(part, parts) {
    // An installed toolkit has one. conda's other folder holds the headers of all its packages.
    if (!is_installed || !toolkit->includes.count) paths_add_real(&toolkit->includes, *part, "include");
    paths_add_real(&toolkit->libraries, *part, "{lib64,lib/" MULTIARCH ",lib}");
    paths_add_real(&toolkit->programs, *part, "bin");
  }
  texts_free(&parts);
}

static void inspect(Place *place) {
  static const char *const common[] = {"cuda_fp16.h", "crt/mma.h", "{cccl,.}/cuda/std/cstdint"};
  Toolkit *toolkit = &place->toolkit;
  if (place->on_path) add_root_of_nvcc(place);
  find_folders(place);
  toolkit->nvrtc = toolkit_own_library(toolkit, "libnvrtc");
  toolkit->version = version_in_name(toolkit, "libnvrtc-builtins.so.[0-9]*");
  if (!toolkit->version) toolkit->version = version_in_name(toolkit, "libcudart.so.[0-9]*") / 100 * 100;
  const char *include = paths_folder_with(&toolkit->includes, "cuda.h");
  toolkit->include = include ? include : "/dev/null";
  toolkit->is_whole = true;
  for (size_t i = 0; i < COUNT_OF(common); i++)
    if (!paths_folder_with(&toolkit->includes, common[i])) toolkit->is_whole = false;
  place->is_inspected = true;
}

static Place *add_place(const char *layout) {
  Place *place = LIST_ADD(&places);
  place->layout = layout;
  return place;
}

static void add_under(const char *layout, const char *folder, const char *pattern) {
  Texts roots = paths_under(folder, pattern);
  if (strchr(pattern, '*')) paths_sort_newest_first(&roots);
  FOR_EACH(root, roots) paths_add_real(&add_place(layout)->roots, *root, ".");
  texts_free(&roots);
}

static void add_forced(void) {
  const char *root = getenv("CULUA_CUDA");
  if (!root || !*root) return;
  Place *place = add_place(INSTALLED);
  paths_add_real(&place->roots, root, ".");
  place->toolkit.is_forced = true;
}

static void add_wheels(const char *prefix) {
  static const char *const layouts[] = {WHEELS_13, WHEELS_12};
  Texts sites = python_sites(prefix, &python);
  for (size_t i = 0; sites.count && i < COUNT_OF(layouts); i++) {
    Place *place = add_place(layouts[i]);
    FOR_EACH(site, sites) texts_add(&place->roots, "%s", *site);
  }
  texts_free(&sites);
}

static void add_users_own(void) {
  const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
  Texts folder = {0};
  if (data && *data == '/')
    texts_add(&folder, "%s/culua-toolkits", data);
  else
    texts_add(&folder, "%s/.local/share/culua-toolkits", home ? home : "");
  text_set(&user_folder, folder.items[0]);
  texts_free(&folder);
  add_under(WHEELS_13, user_folder, "cuda13");
  add_under(WHEELS_12, user_folder, "cuda12");
  add_under(INSTALLED, user_folder, "conda12");
}

static void add_path(void) {
  Texts folders = paths_searched();
  FOR_EACH(folder, folders) text_set(&add_place(INSTALLED)->on_path, *folder);
  texts_free(&folders);
}

static void list_places(void) {
  static const char *const variables[] = {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"};
  char *program = must(strdup(process_path()));
  const char *beside = dirname(program);
  char *copy = must(strdup(beside));
  const char *prefix = dirname(copy);
  add_forced();
  add_under(INSTALLED, beside, "{cuda,../lib/culua/cuda}{/13,/12,/tools,}"); // what `make` has fetched
  add_wheels(prefix);
  for (size_t i = 0; i < COUNT_OF(variables); i++) add_under(INSTALLED, getenv(variables[i]), ".");
  add_under(INSTALLED, "/", "{usr/local,opt}/cuda");
  add_path();
  add_under(INSTALLED, "/usr/local", "cuda-*");
  add_under(INSTALLED, beside, "{toolkit,..}"); // what it was built with, and a conda environment
  add_under(INSTALLED, "/", "usr");
  add_users_own(); // last: they were got for one card, and must not change what others use
  free(copy);
  free(program);
}

static void ensure_listed(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, list_places);
}

const Toolkit *toolkit_at(size_t index) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  ensure_listed();
  if (index >= places.count) return NULL;
  Place *place = &places.items[index];
  pthread_mutex_lock(&lock);
  if (!place->is_inspected) inspect(place);
  pthread_mutex_unlock(&lock);
  return &place->toolkit;
}

char *toolkit_own_library(const Toolkit *toolkit, const char *name) {
  Texts pattern = {0};
  texts_add(&pattern, "%s.so.[0-9]*", name);
  char *path = paths_newest(&toolkit->libraries, pattern.items[0]);
  char *real = path ? realpath(path, NULL) : NULL;
  free(path);
  texts_free(&pattern);
  return real;
}

// nvcc looks for its parts beside the path that it is called by, so a link to it is followed. One that leads
// to another name, as ccache's does, is not.
static char *past_links(const char *path, const char *name) {
  char *real = realpath(path, NULL);
  if (real && strcmp(strrchr(real, '/') + 1, name) == 0) return real;
  free(real);
  return must(strdup(path));
}

char *toolkit_own_program(const Toolkit *toolkit, const char *name) {
  Texts paths = {0};
  char *found = NULL;
  FOR_EACH(folder, toolkit->programs) texts_add(&paths, "%s/%s", *folder, name);
  FOR_EACH(path, paths) {
    if (!found && access(*path, X_OK) == 0) found = past_links(*path, name);
  }
  texts_free(&paths);
  return found;
}

const char *toolkit_places_python(void) {
  ensure_listed();
  return python;
}

const char *toolkit_places_user_folder(void) {
  ensure_listed();
  return user_folder;
}
