#include "host/worker/cuda/explain/counts.h"

#include "host/worker/cuda/chosen.h"
#include "host/worker/cuda/cupti.h"
#include "host/worker/cuda/explain/sightings.h"

#include <cupti_sass_metrics.h>
#include <cupti_target.h>
#include <stdlib.h>

// clang-format off
#define FUNCTIONS(X) \
  X(cuptiDeviceGetChipName) X(cuptiSassMetricsGetProperties) X(cuptiSassMetricsSetConfig) \
  X(cuptiSassMetricsEnable) X(cuptiSassMetricsDisable) X(cuptiSassMetricsGetDataProperties) X(cuptiSassMetricsFlushData)
// clang-format on

static struct { FUNCTIONS(LIBRARY_FIELD) } api;

static const struct {
  const char *name, *metric;
} COUNTS[] = {
    {"executed", "smsp__sass_inst_executed"},
    {"lanes", "smsp__sass_thread_inst_executed"},
    {"enabled_lanes", "smsp__sass_thread_inst_executed_pred_on"},
    {"splits", "smsp__sass_branch_targets_threads_divergent"},
    {"sectors", "smsp__sass_sectors_mem_global"},
    {"ideal_sectors", "smsp__sass_sectors_mem_global_ideal"},
    {"tags", "smsp__sass_l1tex_tags_mem_global"},
    {"local_sectors", "smsp__sass_sectors_mem_local"},
    {"wavefronts", "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared"},
    {"ideal_wavefronts", "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared_ideal"},
};

static CUpti_SassMetrics_Config configs[COUNT_OF(COUNTS)];

// CUPTI 13.0 can fail a second configuration in a process. The first outlives cuptiFinalize, so it stays.
static bool configure(void) {
  static bool is_configured;
  if (is_configured) return true;
  __auto_type chip = PARAMETERS(CUpti_Device_GetChipName_Params, .deviceIndex = chosen.ordinal);
  if (!CUPTI(cuptiDeviceGetChipName, &chip)) return false;
  for (size_t i = 0; i < COUNT_OF(COUNTS); i++) {
    __auto_type found = PARAMETERS(CUpti_SassMetrics_GetProperties_Params, .pChipName = chip.pChipName,
                                   .pMetricName = COUNTS[i].metric);
    if (!CUPTI(cuptiSassMetricsGetProperties, &found)) return false;
    configs[i] = (CUpti_SassMetrics_Config){found.metric.metricId, CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU};
  }
  is_configured = CUPTI(cuptiSassMetricsSetConfig,
                        &PARAMETERS(CUpti_SassMetricsSetConfig_Params, .numOfMetricConfig = COUNT_OF(configs),
                                    .pConfigs = configs, .deviceIndex = chosen.ordinal));
  return is_configured;
}

static void note_record(const CUpti_SassMetrics_Data *record, size_t instances, json_t *kernels) {
  InstructionPlace place = {record->cubinCrc, record->functionName, record->pcOffset};
  for (size_t i = 0; i < instances; i++) {
    for (size_t count = 0; count < COUNT_OF(COUNTS); count++) {
      if (configs[count].metricId == record->pInstanceValues[i].metricId)
        sightings_add(kernels, place, "counts", COUNTS[count].name, record->pInstanceValues[i].value);
    }
  }
}

static bool read_counts(CUcontext context, json_t *kernels) {
  __auto_type size = PARAMETERS(CUpti_SassMetricsGetDataProperties_Params, .ctx = context);
  if (!CUPTI(cuptiSassMetricsGetDataProperties, &size)) return false;
  size_t count = size.numOfPatchedInstructionRecords, instances = size.numOfInstances;
  if (!count || !instances) return true;
  CUpti_SassMetrics_Data *records = must(calloc(count, sizeof *records));
  CUpti_SassMetrics_InstanceValue *values = must(calloc(count * instances, sizeof *values));
  for (size_t i = 0; i < count; i++)
    records[i] =
        (CUpti_SassMetrics_Data){.structSize = sizeof *records, .pInstanceValues = values + i * instances};
  bool ok =
      CUPTI(cuptiSassMetricsFlushData, &PARAMETERS(CUpti_SassMetricsFlushData_Params, .ctx = context,
                                                   .numOfPatchedInstructionRecords = count,
                                                   .numOfInstances = instances, .pMetricsData = records));
  for (size_t i = 0; ok && i < count; i++) note_record(&records[i], instances, kernels);
  free(values);
  free(records);
  return ok;
}

bool counts_take(const Inspection *inspection, json_t *kernels) {
  static const char *const symbols[] = {FUNCTIONS(LIBRARY_SYMBOL)};
  const Pass *pass = &inspection->pass;
  CUcontext context;
  if (!cupti_load(symbols, COUNT_OF(symbols), &api) || !CU(cuCtxGetCurrent, &context)) return false;
  if (!configure() || !pass->prepare(pass->context)) return false;
  if (!CUPTI(cuptiSassMetricsEnable,
             &PARAMETERS(CUpti_SassMetricsEnable_Params, .ctx = context, .enableLazyPatching = 1)))
    return false;
  bool ok = pass->run(pass->context) && read_counts(context, kernels);
  return AND_CLEAN_UP(
      ok, CUPTI(cuptiSassMetricsDisable, &PARAMETERS(CUpti_SassMetricsDisable_Params, .ctx = context)));
}
