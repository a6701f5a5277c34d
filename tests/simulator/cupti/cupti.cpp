#include "cupti.hpp"

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <mutex>
#include <unistd.h>
#include <vector>

namespace {
union Activity {
  CUpti_ActivityKernel9 kernel;
  CUpti_ActivityMemcpy5 copy;
};

CUpti_CallbackFunc callback;
CUpti_TimestampCallbackFunc now;
CUpti_BuffersCallbackRequestFunc request;
CUpti_BuffersCallbackCompleteFunc complete;
std::mutex lock;
std::vector<Activity> &held = *new std::vector<Activity>; // it must outlast the handlers of exit
std::atomic<uint32_t> correlations;
thread_local uint32_t correlation, depth;

void inject() {
  const char *path = getenv("CUDA_INJECTION64_PATH");
  void *observer = path ? dlopen(path, RTLD_NOW) : nullptr;
  if (observer) ((int (*)())dlsym(observer, "InitializeInjection"))();
  usleep(20000);
  if (callback && cuInit(0) == CUDA_SUCCESS)
    callback(nullptr, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, nullptr);
}

void hold(const Activity &activity) {
  std::lock_guard guard(lock);
  if (now) held.push_back(activity);
}
} // namespace

cudaError_t observed(CUpti_CallbackDomain domain, int id, const char *name, const void *arguments,
                     const std::function<int()> &work, const char *kernel) {
  static std::once_flag once;
  std::call_once(once, inject);
  int result = cuInit(0);
  if (result) return (cudaError_t)result;
  if (depth++ == 0) correlation = ++correlations;
  CUpti_CallbackData data = {CUPTI_API_ENTER, name, arguments, &result,    kernel,
                             nullptr,         0,    nullptr,   correlation};
  if (callback) callback(nullptr, domain, id, &data);
  result = work();
  data.callbackSite = CUPTI_API_EXIT;
  if (callback) callback(nullptr, domain, id, &data);
  depth--;
  return (cudaError_t)result;
}

void report_kernel(const char *name, dim3 grid, dim3 block, bool finishes) {
  Activity activity = {};
  auto &kernel = activity.kernel;
  kernel.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  kernel.name = name;
  kernel.correlationId = correlation;
  kernel.gridX = grid.x, kernel.gridY = grid.y, kernel.gridZ = grid.z;
  kernel.blockX = block.x, kernel.blockY = block.y, kernel.blockZ = block.z;
  if (finishes && now) kernel.start = now(), kernel.end = kernel.start + 1000;
  hold(activity);
}

void report_copy(cudaMemcpyKind kind, size_t bytes) {
  Activity activity = {};
  auto &copy = activity.copy;
  copy.kind = CUPTI_ACTIVITY_KIND_MEMCPY;
  copy.copyKind =
      kind == cudaMemcpyHostToDevice ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD : CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
  copy.srcKind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
  copy.bytes = bytes;
  copy.correlationId = correlation;
  if (now) copy.start = now(), copy.end = copy.start + bytes; // 1 GB/s
  hold(activity);
}

void report_module(const std::string &cubin) {
  CUpti_ModuleResourceData module = {1, cubin.size(), cubin.data()};
  CUpti_ResourceData resource = {nullptr, {}, &module};
  if (callback) callback(nullptr, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED, &resource);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *, CUpti_CallbackFunc given, void *) {
  if (getenv("SIMULATED_SUBSCRIBER")) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  callback = given;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc given) {
  now = given;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc give,
                                           CUpti_BuffersCallbackCompleteFunc take) {
  request = give, complete = take;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  std::lock_guard guard(lock);
  bool is_forced = flag == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;
  if (!is_forced && getenv("SIMULATED_HOLDING")) return CUPTI_SUCCESS; // as when a buffer has work under way
  for (size_t done = 0; done < held.size();) {
    uint8_t *buffer;
    size_t size, most;
    request(&buffer, &size, &most);
    size_t count = std::min(size / sizeof(Activity), held.size() - done);
    memcpy(buffer, &held[done], count * sizeof(Activity));
    complete(nullptr, 0, buffer, size, count * sizeof(Activity));
    done += count;
  }
  held.clear();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record) {
  uint8_t *next = *record ? (uint8_t *)*record + sizeof(Activity) : buffer;
  *record = (CUpti_Activity *)next;
  return next < buffer + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t *dropped) {
  *dropped = 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain) {
  return CUPTI_SUCCESS;
}
CUptiResult cuptiEnableCallback(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain, CUpti_CallbackId) {
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityEnable(CUpti_ActivityKind) { return CUPTI_SUCCESS; }
CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute, size_t *, void *) { return CUPTI_SUCCESS; }
