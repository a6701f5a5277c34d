#include "host/observer/capture/driver.h"

#include <pthread.h>

SavingDriver cuda;

static bool is_open;

static void open_once(void) {
  static const char *const symbols[] = {SAVING_FUNCTIONS(LIBRARY_SYMBOL)};
  is_open = observer_open_driver(symbols, COUNT_OF(symbols), &cuda);
}

bool cuda_open(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (pthread_once(&once, open_once) == 0 && is_open) return true;
  return fail(FAILURE_ERROR, "capturing needs a driver for CUDA 12.5 or later");
}

const char *cuda_error_name(CUresult status) {
  const char *name;
  return cuda.cuGetErrorName(status, &name) == CUDA_SUCCESS ? name : "an unknown error";
}

bool cuda_checked(CUresult status, const char *call) {
  return status == CUDA_SUCCESS || fail(FAILURE_ERROR, "%s gave %s", call, cuda_error_name(status));
}

bool cuda_resolve(CUfunction handle, CUfunction *function, CUmodule *module) {
  *function = handle;
  if (cuda.cuFuncGetModule(module, handle) == CUDA_SUCCESS) return true;
  return CUDA(cuKernelGetFunction, function, (CUkernel)handle) && CUDA(cuFuncGetModule, module, *function);
}
