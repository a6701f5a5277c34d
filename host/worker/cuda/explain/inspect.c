#include "host/worker/cuda/explain/inspect.h"

#include "host/worker/cuda/cupti.h"
#include "host/worker/cuda/explain/counts.h"
#include "host/worker/cuda/explain/stalls.h"
#include "host/worker/cuda/sensors.h"
#include "host/worker/cuda/trace.h"
#include "host/worker/refusals.h"

#include <cupti_pcsampling.h>
#include <cupti_profiler_target.h>

#define FUNCTIONS(X) X(cuptiEnableCallback) X(cuptiGetCubinCrc) X(cuptiProfilerInitialize)

static struct { FUNCTIONS(LIBRARY_FIELD) } api;

typedef struct {
  uint32_t module;
  Bytes image;
} Cubin;

// Of all that has been launched, also by libraries, which have no other way to tell their code.
static Bytes launched;

static void note_module(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
  (void)unused;
  if (domain != CUPTI_CB_DOMAIN_RESOURCE || id != CUPTI_CBID_RESOURCE_MODULE_PROFILED) return;
  const CUpti_ModuleResourceData *module = ((const CUpti_ResourceData *)data)->resourceDescriptor;
  FOR_EACH_IN(Cubin, cubin, &launched) {
    if (cubin->module == module->moduleId) return;
  }
  Cubin cubin = {.module = module->moduleId};
  bytes_append(&cubin.image, module->pCubin, module->cubinSize);
  bytes_append(&launched, &cubin, sizeof cubin);
}

static bool hand_over_cubins(json_t *evidence, Bytes *cubins) {
  json_t *list = must(json_array());
  json_object_set_new(evidence, "cubins", list);
  FOR_EACH_IN(Cubin, cubin, &launched) {
    CUpti_GetCubinCrcParams crc = {CUpti_GetCubinCrcParamsSize, cubin->image.size, cubin->image.data, 0};
    if (!CUPTI(cuptiGetCubinCrc, &crc)) return false;
    json_array_append_new(list, json_pack("{sIsI}", "crc", (json_int_t)(uint32_t)crc.cubinCrc, "size",
                                          (json_int_t)cubin->image.size));
    bytes_append(cubins, cubin->image.data, cubin->image.size);
  }
  return true;
}

static bool describe_multiprocessor(json_t *evidence) {
  CUdevice device;
  int registers, shared, reserved, blocks, ratio;
  const DeviceAttribute attributes[] = {
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, &registers},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, &shared},
      {CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, &reserved},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, &blocks},
      {CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, &ratio},
  };
  if (!CU(cuDeviceGet, &device, chosen.ordinal)) return false;
  if (!driver_read_attributes(device, attributes, COUNT_OF(attributes))) return false;
  json_object_set_new(evidence, "multiprocessor",
                      json_pack("{sisisisisi}", "registers", registers, "shared", shared, "reserved_shared",
                                reserved, "blocks", blocks, "double_cost", ratio));
  return true;
}

// A driver may refuse one way and allow the next. Sampling finds no code once counters have been read.
static bool try_each(const Inspection *inspection, json_t *evidence) {
  json_t *kernels = must(json_object()), *counters = must(json_array());
  json_object_set_new(evidence, "kernels", kernels);
  json_object_set_new(evidence, "counters", counters);
  if (!stalls_sample(inspection, kernels) && !refusal_note(evidence, "stalls")) return false;
  if (inspection->may_patch && !counts_take(inspection, kernels) && !refusal_note(evidence, "counts"))
    return false;
  return counters_by_kernel(inspection, counters) || refusal_note(evidence, "counters");
}

static bool inspect_attached(CUpti_SubscriberHandle subscriber, const Inspection *inspection,
                             json_t *evidence, Bytes *cubins) {
  if (!CUPTI(cuptiEnableCallback, true, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
             CUPTI_CBID_RESOURCE_MODULE_PROFILED))
    return false;
  if (!CUPTI(cuptiProfilerInitialize, &PARAMETERS(CUpti_Profiler_Initialize_Params))) return false;
  return try_each(inspection, evidence) && hand_over_cubins(evidence, cubins);
}

bool inspect(const Inspection *inspection, json_t *evidence, Bytes *cubins) {
  static const char *const symbols[] = {FUNCTIONS(LIBRARY_SYMBOL)};
  if (!describe_multiprocessor(evidence) || !profiler_withdraw()) return false;
  CUpti_SubscriberHandle subscriber = cupti_attach(symbols, COUNT_OF(symbols), &api, note_module);
  if (!subscriber) return false;
  bool ok = inspect_attached(subscriber, inspection, evidence, cubins);
  FOR_EACH_IN(Cubin, cubin, &launched) bytes_free(&cubin->image);
  bytes_free(&launched);
  if (!ok && failure()->kind == FAILURE_FAULT) return false;
  ok = cupti_detach(AND_CLEAN_UP(ok, CU(cuCtxSynchronize)));
  return AND_CLEAN_UP(ok, profiler_withdraw());
}
