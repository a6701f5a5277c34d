// CUPTI's range profiler. The work is replayed until every counter has been read.
#include "host/worker/cuda/cupti.h"
#include "host/worker/cuda/sensors.h"

#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <math.h>
#include <string.h>

// clang-format off
#define FUNCTIONS(X) \
  X(cuptiProfilerInitialize) X(cuptiDeviceGetChipName) X(cuptiProfilerGetCounterAvailability) \
  X(cuptiProfilerHostInitialize) X(cuptiProfilerHostDeinitialize) X(cuptiProfilerHostConfigAddMetrics) \
  X(cuptiProfilerHostGetConfigImageSize) X(cuptiProfilerHostGetConfigImage) X(cuptiProfilerHostEvaluateToGpuValues) \
  X(cuptiRangeProfilerEnable) X(cuptiRangeProfilerDisable) X(cuptiRangeProfilerGetCounterDataSize) \
  X(cuptiRangeProfilerCounterDataImageInitialize) X(cuptiRangeProfilerSetConfig) X(cuptiRangeProfilerStart) \
  X(cuptiRangeProfilerStop) X(cuptiRangeProfilerPushRange) X(cuptiRangeProfilerPopRange) X(cuptiRangeProfilerDecodeData) \
  X(cuptiRangeProfilerGetCounterDataInfo)
// clang-format on

static struct { FUNCTIONS(LIBRARY_FIELD) } api;

typedef struct {
  const char *names;
  size_t count;
  const Pass *pass;
  size_t kernels; // how many get a range of their own; with 0, the work is one range
  bool is_padded; // the first counter is to have a pass of its own
} Wanted;

// Working out the passes takes long, so it is kept for the next point of the sweep.
static struct {
  Bytes names, image;
  bool is_by_kernel;
  const char *metrics[MOST_COUNTERS + 1]; // those that this GPU has,
  size_t places[MOST_COUNTERS + 1];       // and where they are among the names
  size_t count;
  CUpti_Profiler_Host_Object *host;
} setup;

// Where counters and explanations alternate, CUPTI 13.0 comes to fail at decoding a lone pass, but not two.
static bool needs_padding;

static bool start_host_with(uint8_t *availability) {
  __auto_type chip = PARAMETERS(CUpti_Device_GetChipName_Params, .deviceIndex = chosen.ordinal);
  if (!CUPTI(cuptiDeviceGetChipName, &chip)) return false;
  __auto_type host =
      PARAMETERS(CUpti_Profiler_Host_Initialize_Params, .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER,
                 .pChipName = chip.pChipName, .pCounterAvailabilityImage = availability);
  if (!CUPTI(cuptiProfilerHostInitialize, &host)) return false;
  setup.host = host.pHostObject;
  return true;
}

// Asking which counters are available takes a tenth of a second, so explanations first try without.
static bool start_host(CUcontext context) {
  static Bytes availability;
  if (setup.is_by_kernel && !chosen.is_mig && start_host_with(NULL)) return true;
  __auto_type available = PARAMETERS(CUpti_Profiler_GetCounterAvailability_Params, .ctx = context);
  if (!CUPTI(cuptiProfilerGetCounterAvailability, &available)) return false;
  bytes_clear(&availability);
  available.pCounterAvailabilityImage = bytes_extend(&availability, available.counterAvailabilityImageSize);
  return CUPTI(cuptiProfilerGetCounterAvailability, &available) &&
         start_host_with(available.pCounterAvailabilityImage);
}

static bool add_together(const char **names, size_t count) {
  return CUPTI(cuptiProfilerHostConfigAddMetrics,
               &PARAMETERS(CUpti_Profiler_Host_ConfigAddMetrics_Params, .pHostObject = setup.host,
                           .ppMetricNames = names, .numMetrics = count));
}

// Those that are added together share passes. Only if that fails is each tried alone.
static bool add_metrics(const Wanted *wanted) {
  size_t count = wanted->count, first = wanted->is_padded;
  const char *name = setup.names.data;
  for (setup.count = 0; setup.count < count; setup.count++, name += strlen(name) + 1) {
    setup.places[setup.count] = setup.count;
    setup.metrics[setup.count] = name;
  }
  if (first && !add_together(setup.metrics, first)) return false;
  if (add_together(setup.metrics + first, count - first)) return true;
  setup.count = 0;
  for (size_t place = 0; place < count; place++) {
    name = setup.metrics[place];
    if (add_together(&name, 1)) {
      setup.places[setup.count] = place;
      setup.metrics[setup.count++] = name;
    } else if (!setup.is_by_kernel) {
      return fail(FAILURE_ERROR,
                  "this GPU has no counter '%s'; `ncu --query-metrics` lists them, and most need an ending "
                  "such as .sum",
                  name);
    }
  }
  return true;
}

static size_t size_of_names(const char *names, size_t count) {
  size_t bytes = 0;
  for (size_t i = 0; i < count; i++) bytes += strlen(names + bytes) + 1;
  return bytes;
}

static bool configure(CUcontext context, const Wanted *wanted) {
  size_t bytes = size_of_names(wanted->names, wanted->count);
  bool has_names =
      setup.image.size && bytes == setup.names.size && memcmp(wanted->names, setup.names.data, bytes) == 0;
  if (has_names && setup.is_by_kernel == (wanted->kernels > 0)) return true;
  CUpti_Profiler_Host_Object *old = setup.host;
  setup.host = NULL;
  setup.is_by_kernel = wanted->kernels > 0;
  bytes_clear(&setup.image);
  bytes_clear(&setup.names);
  bytes_append(&setup.names, wanted->names, bytes);
  if (old && !CUPTI(cuptiProfilerHostDeinitialize,
                    &PARAMETERS(CUpti_Profiler_Host_Deinitialize_Params, .pHostObject = old)))
    return false;
  if (!start_host(context) || !add_metrics(wanted)) return false;
  __auto_type size = PARAMETERS(CUpti_Profiler_Host_GetConfigImageSize_Params, .pHostObject = setup.host);
  bool ok = CUPTI(cuptiProfilerHostGetConfigImageSize, &size) &&
            CUPTI(cuptiProfilerHostGetConfigImage,
                  &PARAMETERS(CUpti_Profiler_Host_GetConfigImage_Params, .pHostObject = setup.host,
                              .configImageSize = size.configImageSize,
                              .pConfigImage = bytes_extend(&setup.image, size.configImageSize)));
  if (!ok) bytes_clear(&setup.image);
  return ok;
}

#define ON_PROFILER(action, ...)                                                                             \
  PARAMETERS(CUpti_RangeProfiler_##action##_Params, .pRangeProfilerObject = profiler, __VA_ARGS__)

static size_t range_count(const Wanted *wanted) { return wanted->kernels ? wanted->kernels : 1; }

static bool prepare_data(CUpti_RangeProfiler_Object *profiler, size_t ranges, Bytes *data) {
  __auto_type size = ON_PROFILER(GetCounterDataSize, .pMetricNames = setup.metrics, .numMetrics = setup.count,
                                 .maxNumOfRanges = ranges, .maxNumRangeTreeNodes = ranges);
  if (!CUPTI(cuptiRangeProfilerGetCounterDataSize, &size)) return false;
  uint8_t *image = memset(bytes_extend(data, size.counterDataSize), 0, size.counterDataSize);
  return CUPTI(
      cuptiRangeProfilerCounterDataImageInitialize,
      &ON_PROFILER(CounterDataImage_Initialize, .counterDataSize = data->size, .pCounterData = image));
}

static bool run_in_ranges(CUpti_RangeProfiler_Object *profiler, const Wanted *wanted) {
  const Pass *pass = wanted->pass;
  if (wanted->kernels) return pass->run(pass->context);
  return CUPTI(cuptiRangeProfilerPushRange, &ON_PROFILER(PushRange, .pRangeName = "work")) &&
         pass->run(pass->context) && CUPTI(cuptiRangeProfilerPopRange, &ON_PROFILER(PopRange));
}

static bool run_passes(CUpti_RangeProfiler_Object *profiler, const Wanted *wanted, Bytes *data) {
  const Pass *pass = wanted->pass;
  __auto_type config =
      ON_PROFILER(SetConfig, .configSize = setup.image.size, .pConfig = (uint8_t *)setup.image.data,
                  .counterDataImageSize = data->size, .pCounterDataImage = (uint8_t *)data->data,
                  .range = wanted->kernels ? CUPTI_AutoRange : CUPTI_UserRange,
                  .replayMode = CUPTI_UserReplay, .maxRangesPerPass = range_count(wanted),
                  .numNestingLevels = 1, .minNestingLevel = 1, .targetNestingLevel = 1);
  if (!CUPTI(cuptiRangeProfilerSetConfig, &config)) return false;
  __auto_type stop = ON_PROFILER(Stop, .targetNestingLevel = 1);
  while (!stop.isAllPassSubmitted) {
    if (!pass->prepare(pass->context) || !CUPTI(cuptiRangeProfilerStart, &ON_PROFILER(Start))) return false;
    if (!run_in_ranges(profiler, wanted) || !CUPTI(cuptiRangeProfilerStop, &stop)) return false;
  }
  bool ok = CUPTI(cuptiRangeProfilerDecodeData, &ON_PROFILER(DecodeData));
  needs_padding |= !ok;
  return ok;
}

static bool collect(const Wanted *wanted, Bytes *data) {
  __auto_type enable = PARAMETERS(CUpti_RangeProfiler_Enable_Params);
  if (!CUPTI(cuptiProfilerInitialize, &PARAMETERS(CUpti_Profiler_Initialize_Params)) ||
      !CU(cuCtxGetCurrent, &enable.ctx) || !configure(enable.ctx, wanted) ||
      !CUPTI(cuptiRangeProfilerEnable, &enable))
    return false;
  CUpti_RangeProfiler_Object *profiler = enable.pRangeProfilerObject;
  bool ok = prepare_data(profiler, range_count(wanted), data) && run_passes(profiler, wanted, data);
  return AND_CLEAN_UP(ok, CUPTI(cuptiRangeProfilerDisable, &ON_PROFILER(Disable)));
}

static bool evaluate(const Bytes *data, size_t range, double *values) {
  return CUPTI(cuptiProfilerHostEvaluateToGpuValues,
               &PARAMETERS(CUpti_Profiler_Host_EvaluateToGpuValues_Params, .pHostObject = setup.host,
                           .pCounterDataImage = (uint8_t *)data->data, .counterDataImageSize = data->size,
                           .rangeIndex = range, .ppMetricNames = setup.metrics, .numMetrics = setup.count,
                           .pMetricValues = values));
}

static void ignore_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
  (void)unused, (void)domain, (void)id, (void)data;
}

static const char *const symbols[] = {FUNCTIONS(LIBRARY_SYMBOL)};

static bool collect_whole(const Wanted *wanted, double *values) {
  Bytes data = {0};
  if (!cupti_attach(symbols, COUNT_OF(symbols), &api, ignore_call)) return false;
  bool ok = collect(wanted, &data) && evaluate(&data, 0, values);
  bytes_free(&data);
  return cupti_detach(ok && CU(cuCtxSynchronize));
}

static bool collect_padded(const char *names, size_t count, const Pass *pass, double *values) {
  static const char padding[] = "lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed";
  double all[MOST_COUNTERS + 1];
  Bytes padded = {0};
  bytes_append(&padded, padding, sizeof padding);
  bytes_append(&padded, names, size_of_names(names, count));
  bool ok = collect_whole(&(Wanted){padded.data, count + 1, pass, .is_padded = true}, all);
  bytes_free(&padded);
  if (ok) memcpy(values, all + 1, count * sizeof *values);
  return ok;
}

bool counters_collect(const char *names, size_t count, const Pass *pass, double *values) {
  if (needs_padding) return collect_padded(names, count, pass, values);
  if (collect_whole(&(Wanted){names, count, pass, .kernels = 0}, values)) return true;
  return needs_padding && failure()->kind != FAILURE_FAULT && collect_padded(names, count, pass, values);
}

static bool add_rows(const Wanted *wanted, const Bytes *data, json_t *rows) {
  __auto_type info =
      PARAMETERS(CUpti_RangeProfiler_GetCounterDataInfo_Params, .pCounterDataImage = (uint8_t *)data->data,
                 .counterDataImageSize = data->size);
  if (!CUPTI(cuptiRangeProfilerGetCounterDataInfo, &info)) return false;
  if (info.numTotalRanges != wanted->kernels)
    return fail(FAILURE_ERROR, "the profiler has counters for %zu launches of %zu", info.numTotalRanges,
                wanted->kernels);
  for (size_t range = 0; range < wanted->kernels; range++) {
    double values[MOST_COUNTERS];
    if (!evaluate(data, range, values)) return false;
    json_t *row = must(json_array());
    for (size_t i = 0; i < wanted->count; i++) json_array_append_new(row, json_null());
    for (size_t i = 0; i < setup.count; i++) {
      if (isfinite(values[i])) json_array_set_new(row, setup.places[i], json_real(values[i]));
    }
    json_array_append_new(rows, row);
  }
  return true;
}

bool counters_by_kernel(const Inspection *inspection, json_t *rows) {
  enum { MOST_KERNELS = 256 };
  Wanted wanted = {inspection->counters, inspection->counter_count, &inspection->pass,
                   .kernels = inspection->launches < MOST_KERNELS ? inspection->launches : MOST_KERNELS};
  Bytes data = {0};
  bool ok = cupti_load(symbols, COUNT_OF(symbols), &api) && collect(&wanted, &data) &&
            add_rows(&wanted, &data, rows);
  bytes_free(&data);
  return ok;
}
