#include "host/observer/capture/ledger.h"

#include <pthread.h>
#include <search.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Ledger made;

const Ledger *ledger(void) { return &made; }

static void add(void **tree, uint64_t number) {
  must(tsearch((void *)(uintptr_t)number, tree, compare_as_numbers));
}

// 0 if the call allocates nothing.
static uint64_t allocated_by(CUpti_CallbackId id, const CUpti_CallbackData *call) {
  switch (id) {
  case CALL(cuMemAlloc_v2): return *PARAMETERS(cuMemAlloc_v2, call)->dptr;
  case CALL(cuMemAllocPitch_v2): return *PARAMETERS(cuMemAllocPitch_v2, call)->dptr;
  case CALL(cuMemAllocManaged): return *PARAMETERS(cuMemAllocManaged, call)->dptr;
  case CALL(cuMemAllocAsync):
  case CALL(cuMemAllocAsync_ptsz): return *PARAMETERS(cuMemAllocAsync, call)->dptr;
  case CALL(cuMemAllocFromPoolAsync):
  case CALL(cuMemAllocFromPoolAsync_ptsz): return *PARAMETERS(cuMemAllocFromPoolAsync, call)->dptr;
  case CALL(cuMemPoolImportPointer): return *PARAMETERS(cuMemPoolImportPointer, call)->ptr_out;
  case CALL(cuMemMap): return PARAMETERS(cuMemMap, call)->ptr;
  case CALL(cuMemAllocHost_v2): return (uintptr_t)*PARAMETERS(cuMemAllocHost_v2, call)->pp;
  case CALL(cuMemHostAlloc): return (uintptr_t)*PARAMETERS(cuMemHostAlloc, call)->pp;
  case CALL(cuMemHostRegister_v2): return (uintptr_t)PARAMETERS(cuMemHostRegister_v2, call)->p;
  case CALL(cuIpcOpenMemHandle_v2): return *PARAMETERS(cuIpcOpenMemHandle_v2, call)->pdptr;
  case CALL(cuExternalMemoryGetMappedBuffer):
    return *PARAMETERS(cuExternalMemoryGetMappedBuffer, call)->devPtr;
  case CALL(cuGraphAddMemAllocNode): return PARAMETERS(cuGraphAddMemAllocNode, call)->nodeParams->dptr;
  case CALL(cuModuleGetGlobal_v2):
  case CALL(cuLibraryGetGlobal): { // the address of another module's variable may be stored; both begin alike
    const CUdeviceptr *address = PARAMETERS(cuModuleGetGlobal_v2, call)->dptr;
    return address ? *address : 0;
  }
  default: return 0;
  }
}

static void note_texture(const cuTexObjectCreate_params *given) {
  if (given->pResViewDesc)
    made.viewed_textures++;
  else
    add(&made.textures, *given->pTexObject);
}

static void note_limit(const cuCtxSetLimit_params *given) {
  if (given->limit == CU_LIMIT_STACK_SIZE) made.stack_limit = given->value;
  if (given->limit == CU_LIMIT_MALLOC_HEAP_SIZE) made.heap_limit = given->value;
}

static void note_success(CUpti_CallbackId id, const CUpti_CallbackData *call) {
  uint64_t address = allocated_by(id, call);
  if (address) add(&made.addresses, address);
  switch (id) {
  case CALL(cuTexObjectCreate): note_texture(call->functionParams); break;
  case CALL(cuTexObjectDestroy):
    tdelete((void *)(uintptr_t)PARAMETERS(cuTexObjectDestroy, call)->texObject, &made.textures,
            compare_as_numbers);
    break;
  case CALL(cuSurfObjectCreate): made.surfaces++; break;
  case CALL(cuCtxSetLimit): note_limit(call->functionParams); break;
  case CALL(cuStreamBeginCapture_v2):
  case CALL(cuStreamBeginCapture_v2_ptsz):
  case CALL(cuStreamBeginCaptureToGraph):
  case CALL(cuStreamBeginCaptureToGraph_ptsz): made.open_graph_captures++; break;
  default: break;
  }
}

// One that has been invalidated ends too.
static bool ends_graph_capture(CUpti_CallbackId id, CUresult result) {
  if (id != CALL(cuStreamEndCapture) && id != CALL(cuStreamEndCapture_ptsz)) return false;
  return result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
         result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

void ledger_notice_exit(CUpti_CallbackId id, const CUpti_CallbackData *call) {
  pthread_mutex_lock(&lock);
  if (call_succeeded(call)) note_success(id, call);
  if (made.open_graph_captures && ends_graph_capture(id, call_result(call))) made.open_graph_captures--;
  pthread_mutex_unlock(&lock);
}

bool ledger_is_building_graph(void) {
  pthread_mutex_lock(&lock);
  bool is_building = made.open_graph_captures > 0;
  pthread_mutex_unlock(&lock);
  return is_building;
}
