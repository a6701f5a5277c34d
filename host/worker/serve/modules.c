// Loading modules, and finding their kernels and variables.
#include "host/worker/modules.h"

#include "host/worker/host_functions.h"
#include "host/worker/memory/vigil.h"
#include "host/worker/shared_objects.h"
#include "host/worker/tracing.h"

#include <stdlib.h>
#include <string.h>

static bool find_native(LoadedModule *module) {
  void *anchor;
  if (module->native) return true;
  if (queue->sanitize)
    return fail(FAILURE_ERROR, "--sanitize cannot follow variables that kernels share with host functions");
  return host_library_anchor(module->library, &anchor) &&
         backend->hosting->module_of(anchor, &module->native);
}

static bool add_variable(LoadedModule *module, const char *symbol, Address *address, size_t *bytes) {
  if (!find_native(module) || !backend->global(module->native, symbol, address, bytes)) return false;
  if (!*address || !*bytes || region_at(*address)) return true;
  Region *region = region_add(*address, *bytes);
  bytes_append(&module->variables, &region, sizeof(Region *));
  return true;
}

// A library is never unloaded: it may have left threads and handlers behind.
static bool load(LoadedModule *module, const Bytes *image, bool is_library) {
  if (!is_library) return backend->load(image->data, image->size, &module->native);
  if (!backend->hosting) return fail(FAILURE_ERROR, "host functions need a GPU");
  if (!backend->hosting->admit()) return false;
  module->library = shared_object_load(image->data, image->size);
  return module->library != NULL;
}

bool serve_load(const Load *request) {
  const Bytes *image = request_attachment();
  LoadedModule loaded = {0};
  if (!image || !load(&loaded, image, request->is_library)) return false;
  LoadedModule *module = must(malloc(sizeof *module));
  *module = loaded;
  queue->reply.created = (uintptr_t)module;
  return !backend->unnamed_globals ||
         add_variable(module, backend->unnamed_globals, &(Address){0}, &(size_t){0});
}

static bool look_up(LoadedModule *module, const FunctionLookup *request, const char *symbol, void **native,
                    int *max_threads) {
  if (!request->is_host)
    return find_native(module) && backend->function(module->native, symbol, native, max_threads);
  *native = host_function_find(module->library, symbol, &request->signature);
  return *native != NULL;
}

bool serve_function(const FunctionLookup *request) {
  const Bytes *attached = request_attachment();
  if (!attached) return false;
  LoadedModule *module = (LoadedModule *)(uintptr_t)request->module;
  size_t table_bytes = request->parameter_count * sizeof(Parameter);
  void *native;
  int max_threads = 0;
  if (!look_up(module, request, attached->data + table_bytes, &native, &max_threads)) return false;
  if (request->preferences.are_given && !backend->placing->prefer(native, request->preferences)) return false;
  Function *function = must(malloc(sizeof *function + table_bytes));
  *function = (Function){native,
                         module,
                         request->traits,
                         request->is_builtin,
                         .is_host = request->is_host,
                         .parameter_count = request->parameter_count};
  function->name = trace_name(attached->data + table_bytes);
  memcpy(function->parameters, attached->data, table_bytes);
  for (uint32_t i = 0; i < function->parameter_count; i++)
    function->has_suspect_parameter |= function->parameters[i].is_suspect;
  bytes_append(&module->functions, &function, sizeof(Function *));
  queue->reply.function.handle = (uintptr_t)function;
  queue->reply.function.max_threads = max_threads;
  return true;
}

bool serve_global(const ModuleUse *request) {
  LoadedModule *module = (LoadedModule *)(uintptr_t)request->module;
  const Bytes *symbol = request_attachment();
  queue->reply.global.bytes = 0;
  return symbol &&
         add_variable(module, symbol->data, &queue->reply.global.address, &queue->reply.global.bytes);
}

bool serve_occupancy(const Occupancy *request) {
  const Function *function = (const Function *)(uintptr_t)request->function;
  return backend->occupancy(function->native, &request->shape, &queue->reply.blocks_per_sm);
}

bool serve_unload(const ModuleUse *request) {
  LoadedModule *module = (LoadedModule *)(uintptr_t)request->module;
  bool ok = vigil_sync_now();
  if (!ok && failure()->kind == FAILURE_FAULT) return false;
  if (!module->library) ok = AND_CLEAN_UP(ok, backend->unload(module->native));
  FOR_EACH_IN(Function *, function, &module->functions) {
    if ((*function)->is_host) free((*function)->native);
    free(*function);
  }
  FOR_EACH_IN(Region *, region, &module->variables) region_remove(*region);
  bytes_free(&module->functions);
  bytes_free(&module->variables);
  free(module);
  return ok;
}
