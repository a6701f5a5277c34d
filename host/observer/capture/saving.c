#include "host/observer/capture/saving.h"

#include "host/observer/capture/code.h"
#include "host/observer/capture/ledger.h"
#include "host/observer/capture/quiet.h"
#include "host/observer/capture/textures.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static bool write_bytes(Saving *saving, const Bytes *bytes, Extent *extent) {
  return capture_write(&saving->writer, bytes->data, bytes->size, extent);
}

static bool write_names(Saving *saving, const char *symbol) {
  CUdevice device;
  char name[256];
  if (!CUDA(cuCtxGetDevice, &device) || !CUDA(cuDeviceGetName, name, sizeof name, device)) return false;
  return capture_write(&saving->writer, symbol, strlen(symbol), &saving->launch.symbol) &&
         capture_write(&saving->writer, name, strlen(name), &saving->launch.device);
}

static bool save_call(Saving *saving, const ProgramLaunch *launch, const char *symbol, CUmodule *module) {
  CUfunction function;
  SavedLaunch *saved = &saving->launch;
  if (!cuda_resolve(launch->handle, &function, module) || !CUDA(cuFuncLoad, function)) return false;
  if (!code_find(*module, symbol, &saving->cubin) || !launch_describe(launch, function, saved)) return false;
  if (!launch_copy_arguments(launch, function, &saving->sizes, &saving->arguments)) return false;
  saved->stack_limit = ledger()->stack_limit;
  saved->heap_limit = ledger()->heap_limit;
  return write_names(saving, symbol) && write_bytes(saving, &saving->cubin, &saved->cubin) &&
         write_bytes(saving, &saving->sizes, &saved->parameters) &&
         write_bytes(saving, &saving->arguments, &saved->arguments);
}

// An argument of one word may be a pointer, and a larger one may hold some.
static void split_arguments(const Saving *saving, Bytes *pointers, Bytes *words) {
  const char *argument = saving->arguments.data;
  FOR_EACH_IN(uint32_t, size, &saving->sizes) {
    bytes_append(*size == sizeof(uint64_t) ? pointers : words, argument,
                 *size / sizeof(uint64_t) * sizeof(uint64_t));
    argument += *size;
  }
}

static bool save_memory(Saving *saving, CUmodule module) {
  Bytes pointers = {0}, words = {0};
  split_arguments(saving, &pointers, &words);
  bool ok = textures_save(&saving->writer, &saving->launch, &words) &&
            memory_save_before(&saving->memory, module, &saving->cubin, &pointers, &words);
  bytes_free(&pointers);
  bytes_free(&words);
  return ok;
}

bool saving_begin(Saving *saving, const char *path, const ProgramLaunch *launch, const char *symbol) {
  CUmodule module;
  *saving = (Saving){.writer = capture_writer(open(path, O_WRONLY | O_TRUNC | O_CLOEXEC))};
  saving->memory.writer = &saving->writer;
  if (saving->writer.fd < 0) return fail_errno("the program cannot open the file");
  if (!cuda_open() || !quiet_hold_threads()) return false;
  if (ledger_is_building_graph())
    return fail(FAILURE_ERROR,
                "another stream was being captured into a graph, which waiting for the GPU would spoil");
  if (!quiet_await_gpu("the work before it")) return false;
  return save_call(saving, launch, symbol, &module) && save_memory(saving, module);
}

bool saving_finish(Saving *saving) {
  if (!quiet_await_gpu("the kernel") || !memory_save_after(&saving->memory, &saving->launch)) return false;
  if (!capture_write_launch(&saving->writer, &saving->launch)) return false;
  int fd = saving->writer.fd;
  saving->writer.fd = -1;
  return close(fd) == 0 || fail_errno("the file cannot be written");
}

void saving_close(Saving *saving) {
  if (saving->writer.fd >= 0) close(saving->writer.fd);
  memory_free(&saving->memory);
  bytes_free(&saving->cubin);
  bytes_free(&saving->sizes);
  bytes_free(&saving->arguments);
  quiet_release_threads();
}
