#include "host/observer/capture/quiet.h"

#include "host/base/process.h"
#include "host/observer/capture/driver.h"

#include <pthread.h>
#include <time.h>
#include <unistd.h>

// Work may be waiting for something that the program would do next. It then goes on, uncaptured.
enum { PATIENCE_SECONDS = 30, POLL_MICROSECONDS = 100 };

static pthread_rwlock_t calls = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Thread_local int depth;
static _Thread_local bool is_reader, is_holder;

void quiet_enter_call(void) {
  if (depth++ == 0) is_reader = pthread_rwlock_rdlock(&calls) == 0;
}

static void stop_reading(void) {
  if (is_reader) pthread_rwlock_unlock(&calls);
  is_reader = false;
}

// The observer starts within a call, and sees only its exit.
void quiet_leave_call(void) {
  if (depth && --depth == 0) stop_reading();
}

bool quiet_hold_threads(void) {
  struct timespec deadline;
  if (clock_gettime(CLOCK_REALTIME, &deadline) != 0) return fail_errno("the clock");
  deadline.tv_sec += PATIENCE_SECONDS;
  stop_reading();
  is_holder = pthread_rwlock_timedwrlock(&calls, &deadline) == 0;
  return is_holder || fail(FAILURE_TIMEOUT, "another of the program's threads stayed in a CUDA call for %d s",
                           PATIENCE_SECONDS);
}

void quiet_release_threads(void) {
  if (is_holder) pthread_rwlock_unlock(&calls);
  is_holder = false;
}

static CUresult await_event(CUcontext context, CUevent event) {
  CUresult status = cuda.cuCtxRecordEvent(context, event);
  if (status != CUDA_SUCCESS) return status;
  double deadline = clock_now() + PATIENCE_SECONDS;
  while ((status = cuda.cuEventQuery(event)) == CUDA_ERROR_NOT_READY && clock_now() < deadline)
    usleep(POLL_MICROSECONDS);
  return status;
}

// Any of these calls may be the one that meets a fault.
static CUresult await_context(void) {
  CUcontext context;
  CUevent event;
  CUresult status = cuda.cuCtxGetCurrent(&context);
  if (status == CUDA_SUCCESS) status = cuda.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING);
  if (status != CUDA_SUCCESS) return status;
  status = await_event(context, event);
  CUresult destroyed = cuda.cuEventDestroy(event);
  return status == CUDA_SUCCESS ? destroyed : status;
}

bool quiet_await_gpu(const char *what) {
  CUresult status = await_context();
  if (status == CUDA_SUCCESS) return true;
  if (status != CUDA_ERROR_NOT_READY)
    return fail(FAILURE_FAULT, "%s failed, with %s", what, cuda_error_name(status));
  return fail(FAILURE_TIMEOUT,
              "%s did not end within %d s, and may be waiting for the host or for a later launch", what,
              PATIENCE_SECONDS);
}
