#include "host/client/module.h"

#include "host/client/control.h"
#include "host/client/link.h"
#include "host/client/transfer.h"

#include <stdlib.h>
#include <string.h>

static Compilation *start_for_device(Device *device, CompileJob *job) {
  const DeviceInfo *info = device_info(device);
  if (!info) {
    job_free(job);
    return NULL;
  }
  job->translate = info->needs_translation && !job->library;
  text_set(&job->device, info->name);
  text_set(&job->device_arch, info->target);
  job->driver = info->driver_version / 1000;
  if (!job->own_arch) text_set(&job->arch, info->target);
  return compilation_start(job);
}

Compilation *module_compile(Device *device, CompileJob *job) {
  job->own_arch = job->arch != NULL;
  return start_for_device(device, job);
}

static bool describe_kernel(Kernel *kernel, const CompiledEntry *entry) {
  kernel->name = entry->name;
  kernel->symbol = entry->symbol;
  kernel->static_shared = entry->shared;
  kernel->uses_dynamic_shared = entry->dynamic_arrays > 0;
  kernel->traits = (Traits){entry->uses_heap, entry->may_vary, entry->lockstep, entry->pins_lines};
  kernel->has_unbounded_stack = entry->unbounded_stack;
  kernel->fetches_1d = entry->fetches_1d;
  kernel->samples_1d = entry->samples_1d;
  kernel->registers = entry->registers;
  kernel->launch_bound = entry->max_threads;
  memcpy(kernel->required_block, (int[]){entry->block_x, entry->block_y, entry->block_z},
         sizeof kernel->required_block);
  kernel->scratch_pointers = entry->scratch_pointers;
  kernel->parameter_count = entry->params.count;
  kernel->parameters = must(calloc(kernel->parameter_count + 1, sizeof *kernel->parameters));
  kernel->types = must(calloc(kernel->parameter_count + 1, sizeof(const Type *)));
  for (size_t i = 0; i < entry->params.count; i++) {
    const CompiledParameter *param = &entry->params.items[i];
    const Type *type = kernel->types[i] = type_described(param->type);
    size_t size = param->size, words = round_up(size, sizeof(uint64_t)) / sizeof(uint64_t);
    if (type->size > size)
      return fail(FAILURE_COMPILE, "cannot tell the layout of %s, a parameter of %s", type->name,
                  kernel->name);
    bool is_const = param->is_const, is_stored = param->stored_through;
    kernel->parameters[i] = (Parameter){kernel->argument_words, words,    is_const, is_const && is_stored,
                                        param->loaded_through,  is_stored};
    kernel->is_suspect |= kernel->parameters[i].is_suspect;
    kernel->argument_words += words;
  }
  return kernel->parameter_count <= MOST_PARAMETERS ||
         fail(FAILURE_LIMIT, "%s has %zu parameters, and culua takes at most %d; pass a struct", kernel->name,
              kernel->parameter_count, MOST_PARAMETERS);
}

static void enlist(Module *module, Device *device, Compilation *compilation) {
  module->compilation = compilation_retain(compilation);
  module->device = device;
  LIST_INSERT_HEAD(&device->modules, module, link);
}

bool module_create(Module *module, Device *device, Compilation *compilation) {
  const CompileResult *result = compilation_wait(compilation);
  enlist(module, device, compilation);
  module->kernel_count = result->entries.count;
  module->variable_count = result->globals.count;
  module->kernels = must(calloc(module->kernel_count + 1, sizeof *module->kernels));
  module->variables = must(calloc(module->variable_count + 1, sizeof *module->variables));
  for (size_t i = 0; i < module->variable_count; i++) {
    const CompiledGlobal *global = &result->globals.items[i];
    module->variables[i] = (Variable){.module = module, .name = global->name, .symbol = global->symbol};
  }
  for (size_t i = 0; i < module->kernel_count; i++) {
    module->kernels[i].module = module;
    if (!describe_kernel(&module->kernels[i], &result->entries.items[i])) return false;
  }
  return true;
}

static bool suits_device(const Device *device, Compilation *compilation) {
  if (!compilation || !compilation_wait(compilation)) return false;
  const char *name = compilation_job(compilation)->device;
  return name && strcmp(name, device->worker.info.name) == 0;
}

const CompileResult *module_image(Module *module) {
  if (suits_device(module->device, module->compilation)) return compilation_wait(module->compilation);
  if (!suits_device(module->device, module->retargeted)) {
    compilation_release(module->retargeted);
    CompileJob job = job_copy(compilation_job(module->compilation));
    module->retargeted = start_for_device(module->device, &job);
  }
  const CompileResult *result = module->retargeted ? compilation_wait(module->retargeted) : NULL;
  if (!result || result->ok) return result;
  failure_set(FAILURE_COMPILE, "%s", bytes_text(&result->log));
  return NULL;
}

bool kernel_find(Kernel *kernel, Handle module) {
  Bytes attached = {0};
  bytes_append(&attached, kernel->parameters, kernel->parameter_count * sizeof(Parameter));
  bytes_printf(&attached, "%s", kernel->symbol);
  FunctionLookup lookup = {REQUEST(FUNCTION, FunctionLookup), .module = module,
                           .parameter_count = kernel->parameter_count,
                           .is_builtin = kernel->module->is_builtin, .traits = kernel->traits};
  lookup.is_host = kernel->signature != NULL;
  if (lookup.is_host) lookup.signature = *kernel->signature;
  const Reply *reply = link_call_with(kernel->module->device, &lookup.head, &attached, NULL);
  bytes_free(&attached);
  if (!reply) return false;
  kernel->handle = reply->function.handle;
  kernel->max_threads = reply->function.max_threads;
  if (kernel->launch_bound && kernel->launch_bound < kernel->max_threads)
    kernel->max_threads = kernel->launch_bound;
  return true;
}

static bool write_again(const Variable *variable) {
  const char *flags = variable->written + variable->bytes;
  for (size_t begin = 0, end; begin < variable->bytes; begin = end + 1) {
    end = begin + strnlen(flags + begin, variable->bytes - begin);
    if (!transfer_up(variable->module->device, variable->address + begin, variable->written + begin,
                     end - begin))
      return false;
  }
  return true;
}

static bool find_variable(Variable *variable, Handle module) {
  Bytes symbol = {.data = (char *)variable->symbol, .size = strlen(variable->symbol)};
  const Reply *reply =
      link_call_with(variable->module->device, MAKE_REQUEST(GLOBAL, .module = module), &symbol, NULL);
  if (!reply) return false;
  variable->address = reply->global.address;
  if (!variable->written) variable->bytes = reply->global.bytes;
  return !variable->written || !variable->address || write_again(variable);
}

static bool find_contents(Module *module, Handle handle) {
  for (size_t i = 0; i < module->kernel_count; i++)
    if (module->kernels[i].name && !kernel_find(&module->kernels[i], handle)) return false;
  for (size_t i = 0; i < module->variable_count; i++)
    if (!find_variable(&module->variables[i], handle)) return false;
  return true;
}

static void unload(Device *device, Remote loaded) {
  if (remote_is_live(device, loaded)) link_defer(device, MAKE_REQUEST(UNLOAD, .module = loaded.handle));
}

static bool load_own_image(Module *module) {
  Device *device = module->device;
  if (remote_is_live(device, module->loaded)) return true;
  if (!link_open(device)) return false;
  const CompileResult *compiled = module_image(module);
  if (!compiled || !link_clean_up(device)) return false;
  const Request *load = MAKE_REQUEST(LOAD, .is_library = module->is_library);
  const Reply *reply = link_call_with(device, load, &compiled->image, NULL);
  if (!reply) return false;
  Remote loaded = remote_new(device, reply->created);
  if (!find_contents(module, loaded.handle)) {
    unload(device, loaded);
    return false;
  }
  module->loaded = loaded;
  return true;
}

bool module_load(Module *module) {
  if (remote_is_live(module->device, module->loaded)) return true;
  if (!module->lives_in_library || !link_open(module->device) ||
      module->device->worker.info.needs_translation)
    return load_own_image(module);
  if (!load_own_image(module->library) || !find_contents(module, module->library->loaded.handle))
    return false;
  module->loaded = module->library->loaded;
  return true;
}

static void unload_own_image(Module *module) {
  bool is_borrowed =
      module->library && memcmp(&module->loaded, &module->library->loaded, sizeof(Remote)) == 0;
  if (!is_borrowed) unload(module->device, module->loaded);
  module->loaded = (Remote){0};
}

bool module_add_library(Module *module, Compilation *compilation) {
  if (module->library) return true;
  if (module->variable_count && module->is_used)
    return fail(FAILURE_ERROR,
                "the module's kernels and host functions share its variables, so ask for a host "
                "function before launching a kernel or using a symbol");
  Module *library = module->library = must(calloc(1, sizeof *library));
  enlist(library, module->device, compilation);
  library->is_library = true;
  library->kernel_count = compilation_wait(compilation)->host_functions.count;
  library->kernels = must(calloc(library->kernel_count + 1, sizeof *library->kernels));
  module->lives_in_library = module->variable_count > 0;
  if (module->lives_in_library) unload_own_image(module);
  return true;
}

bool modules_load_all(Device *device) {
  if (device->worker.has_all_modules) return true;
  Module *module;
  LIST_FOREACH(module, &device->modules, link) {
    if (!remote_is_lost(device, module->loaded)) continue;
    if (module->is_library && device->worker.info.needs_translation) continue;
    if (!module_load(module) && failure()->kind != FAILURE_COMPILE) return false;
  }
  device->worker.has_all_modules = device_is_running(device);
  return true;
}

void module_destroy(Module *module) {
  if (!module->compilation) return;
  LIST_REMOVE(module, link);
  unload_own_image(module);
  if (module->library) module_destroy(module->library);
  free(module->library);
  for (size_t i = 0; i < module->kernel_count; i++) {
    free(module->kernels[i].parameters);
    free(module->kernels[i].types);
    free(module->kernels[i].signature);
  }
  for (size_t i = 0; i < module->variable_count; i++) free(module->variables[i].written);
  free(module->kernels);
  free(module->variables);
  compilation_release(module->compilation);
  compilation_release(module->retargeted);
  *module = (Module){0};
}

bool variable_address(Variable *variable, Address *address) {
  if (!module_load(variable->module)) return false;
  variable->module->is_used = true;
  *address = variable->address;
  return *address || fail(FAILURE_ERROR, "the compiler has removed the variable %s", variable->name);
}

void variable_remember(Variable *variable, size_t offset, size_t bytes, const void *data, size_t size) {
  if (!variable->written) variable->written = must(calloc(2, variable->bytes));
  for (size_t at = 0; at < bytes; at += size) memcpy(variable->written + offset + at, data, size);
  memset(variable->written + variable->bytes + offset, 1, bytes);
}

size_t variable_record_bytes(const Variable *variable) { return variable->written ? 2 * variable->bytes : 0; }

void variable_recall(Variable *variable, const char *record, size_t bytes) {
  free(variable->written);
  variable->written = bytes ? memcpy(must(malloc(bytes)), record, bytes) : NULL;
}
