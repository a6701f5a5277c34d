#include "host/worker/cuda/explain/stalls.h"

#include "host/worker/cuda/cupti.h"
#include "host/worker/cuda/explain/sightings.h"
#include "host/worker/worker.h"

#include <cupti_pcsampling.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
#define FUNCTIONS(X) \
  X(cuptiPCSamplingEnable) X(cuptiPCSamplingDisable) X(cuptiPCSamplingGetNumStallReasons) \
  X(cuptiPCSamplingGetStallReasons) X(cuptiPCSamplingSetConfigurationAttribute) X(cuptiPCSamplingStart) \
  X(cuptiPCSamplingStop) X(cuptiPCSamplingGetData)
// clang-format on

static struct { FUNCTIONS(LIBRARY_FIELD) } api;

#define SAMPLING(action, ...)                                                                                \
  CUPTI(cuptiPCSampling##action,                                                                             \
        &(CUpti_PCSampling##action##Params){                                                                 \
            .size = CUpti_PCSampling##action##ParamsSize, .ctx = session->context, __VA_ARGS__})

enum { MOST_REASONS = 128, RECORDS = 1 << 14 };

typedef struct {
  CUcontext context;
  char names[MOST_REASONS][CUPTI_STALL_REASON_STRING_SIZE];
  const char *reasons[MOST_REASONS]; // by CUPTI's index, of those that are wanted
  uint32_t wanted[MOST_REASONS];
  size_t wanted_count;
  CUpti_PCSamplingData arrived, taken; // CUPTI's own buffer, and the one that it is emptied into
} Session;

// Each reason has a twin, for the cycles in which no other warp issued either.
static bool choose_reasons(Session *session) {
  static const char prefix[] = "smsp__pcsamp_warps_issue_stalled_";
  size_t count;
  uint32_t indexes[MOST_REASONS];
  char *names[MOST_REASONS];
  if (!SAMPLING(GetNumStallReasons, .numStallReasons = &count)) return false;
  if (count > MOST_REASONS)
    return fail(FAILURE_ERROR, "CUPTI has %zu stall reasons, more than expected", count);
  for (size_t i = 0; i < count; i++) names[i] = session->names[i];
  if (!SAMPLING(GetStallReasons, .numStallReasons = count, .stallReasonIndex = indexes,
                .stallReasons = names))
    return false;
  session->wanted_count = 0;
  for (size_t i = 0; i < count; i++) {
    if (!starts_with(names[i], prefix) || strstr(names[i], "_not_issued") || indexes[i] >= MOST_REASONS)
      continue;
    session->reasons[indexes[i]] = names[i] + strlen(prefix);
    session->wanted[session->wanted_count++] = indexes[i];
  }
  return true;
}

static CUpti_PCSamplingData new_buffer(size_t reasons) {
  CUpti_PCSamplingPCData *records = must(calloc(RECORDS, sizeof *records));
  CUpti_PCSamplingStallReason *room = must(calloc(RECORDS * reasons + 1, sizeof *room));
  for (size_t i = 0; i < RECORDS; i++)
    records[i] = (CUpti_PCSamplingPCData){.size = sizeof *records, .stallReason = room + i * reasons};
  return (CUpti_PCSamplingData){
      .size = sizeof(CUpti_PCSamplingData), .collectNumPcs = RECORDS, .pPcData = records};
}

// Each multiprocessor gives a sample every 2^n cycles. More often than every 128, most are dropped.
static uint32_t period_for(double seconds) {
  const double enough_samples = 300e3;
  double cycles = seconds * queue->info.clock * queue->info.sms / enough_samples;
  return (uint32_t)fmin(fmax(ceil(log2(fmax(cycles, 1))), 7), 31);
}

#define SETTING(TYPE, ...)                                                                                   \
  {                                                                                                          \
    .attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##TYPE, .attributeData = { __VA_ARGS__ }      \
  }

static bool configure(Session *session, double seconds) {
  CUpti_PCSamplingConfigurationInfo settings[] = {
      SETTING(SAMPLING_PERIOD, .samplingPeriodData = {period_for(seconds)}),
      SETTING(STALL_REASON, .stallReasonData = {session->wanted_count, session->wanted}),
      SETTING(HARDWARE_BUFFER_SIZE, .hardwareBufferSizeData = {16 << 20}),
      SETTING(COLLECTION_MODE, .collectionModeData = {CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS}),
      SETTING(ENABLE_START_STOP_CONTROL, .enableStartStopControlData = {1}),
      SETTING(SAMPLING_DATA_BUFFER, .samplingDataBufferData = {&session->arrived}),
      SETTING(WORKER_THREAD_PERIODIC_SLEEP_SPAN, .workerThreadPeriodicSleepSpanData = {2}),
  };
  return CUPTI(cuptiPCSamplingSetConfigurationAttribute,
               &(CUpti_PCSamplingConfigurationInfoParams){.size = CUpti_PCSamplingConfigurationInfoParamsSize,
                                                          .ctx = session->context,
                                                          .numAttributes = COUNT_OF(settings),
                                                          .pPCSamplingConfigurationInfo = settings});
}

// The kernels' names are not freed, since CUPTI shares them with its other records.
static void note_samples(const Session *session, const CUpti_PCSamplingData *data, json_t *kernels) {
  for (size_t i = 0; i < data->totalNumPcs; i++) {
    const CUpti_PCSamplingPCData *record = &data->pPcData[i];
    InstructionPlace place = {(uint32_t)record->cubinCrc, record->functionName, record->pcOffset};
    for (size_t j = 0; j < record->stallReasonCount; j++) {
      CUpti_PCSamplingStallReason stall = record->stallReason[j];
      uint32_t index = stall.pcSamplingStallReasonIndex;
      if (index < MOST_REASONS && session->reasons[index])
        sightings_add(kernels, place, "stalls", session->reasons[index], stall.samples);
    }
  }
}

static bool sample(Session *session, const Inspection *inspection, json_t *kernels) {
  const Pass *pass = &inspection->pass;
  session->arrived.totalNumPcs = session->taken.totalNumPcs = 0;
  if (!configure(session, inspection->seconds) || !pass->prepare(pass->context)) return false;
  if (!SAMPLING(Start, .pPriv = NULL)) return false;
  bool ok = pass->run(pass->context);
  if (!AND_CLEAN_UP(ok, SAMPLING(Stop, .pPriv = NULL))) return false;
  do {
    if (!SAMPLING(GetData, .pcSamplingData = &session->taken)) return false;
    note_samples(session, &session->taken, kernels);
  } while (session->taken.remainingNumPcs);
  return true;
}

static bool sample_with_buffers(Session *session, const Inspection *inspection, json_t *kernels) {
  if (!choose_reasons(session)) return AND_CLEAN_UP(false, SAMPLING(Disable, .pPriv = NULL));
  if (!session->taken.size) {
    session->arrived = new_buffer(session->wanted_count);
    session->taken = new_buffer(session->wanted_count);
  }
  bool ok = sample(session, inspection, kernels);
  ok = AND_CLEAN_UP(ok, SAMPLING(Disable, .pPriv = NULL));
  if (ok) note_samples(session, &session->arrived, kernels); // what was still on its way
  return ok;
}

bool stalls_sample(const Inspection *inspection, json_t *kernels) {
  static const char *const symbols[] = {FUNCTIONS(LIBRARY_SYMBOL)};
  static Session kept; // CUPTI does not say when it has done with its buffer
  Session *session = &kept;
  if (!cupti_load(symbols, COUNT_OF(symbols), &api) || !CU(cuCtxGetCurrent, &session->context)) return false;
  return SAMPLING(Enable, .pPriv = NULL) && sample_with_buffers(session, inspection, kernels);
}
