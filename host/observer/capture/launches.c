#include "host/observer/capture/launches.h"

#include <string.h>
#include <sys/param.h>

#define CONFIG_OF(given)                                                                                     \
  {                                                                                                          \
    given->gridDimX, given->gridDimY, given->gridDimZ, given->blockDimX, given->blockDimY, given->blockDimZ, \
        given->sharedMemBytes, given->hStream, NULL, 0                                                       \
  }

static ProgramLaunch read_plain(const cuLaunchKernel_params *given) {
  return (ProgramLaunch){given->f, CONFIG_OF(given), false, given->kernelParams, given->extra};
}

static ProgramLaunch read_cooperative(const cuLaunchCooperativeKernel_params *given) {
  return (ProgramLaunch){given->f, CONFIG_OF(given), true, given->kernelParams, NULL};
}

static ProgramLaunch read_extended(const cuLaunchKernelEx_params *given) {
  CUlaunchConfig config = given->config ? *given->config : (CUlaunchConfig){0};
  return (ProgramLaunch){given->f, config, false, given->kernelParams, given->extra};
}

bool launch_read(CUpti_CallbackId id, const CUpti_CallbackData *call, ProgramLaunch *launch) {
  switch (id) {
  case CALL(cuLaunchKernel):
  case CALL(cuLaunchKernel_ptsz): *launch = read_plain(call->functionParams); break;
  case CALL(cuLaunchCooperativeKernel):
  case CALL(cuLaunchCooperativeKernel_ptsz): *launch = read_cooperative(call->functionParams); break;
  case CALL(cuLaunchKernelEx):
  case CALL(cuLaunchKernelEx_ptsz): *launch = read_extended(call->functionParams); break;
  default: return false;
  }
  if (!launch->config.hStream && strstr(call->functionName, "_ptsz"))
    launch->config.hStream = CU_STREAM_PER_THREAD;
  return true;
}

// By number, as some are recent.
enum { PREFERRED_CLUSTER = 11, CARVEOUT = 14, LINK_SCHEDULING = 16 };

static bool take_attribute(const CUlaunchAttribute *attribute, SavedLaunch *saved) {
  const CUlaunchAttributeValue *value = &attribute->value;
  switch ((int)attribute->id) {
  case CU_LAUNCH_ATTRIBUTE_COOPERATIVE: saved->cooperative = value->cooperative != 0; return true;
  case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
    if (value->clusterDim.x) memcpy(saved->cluster, &value->clusterDim, sizeof saved->cluster);
    return true;
  case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    saved->cluster_policy = value->clusterSchedulingPolicyPreference;
    return true;
  case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
    saved->programmatic = value->programmaticStreamSerializationAllowed != 0;
    return true;
  case CARVEOUT: memcpy(&saved->carveout, value, sizeof saved->carveout); return true;
  // These may change its time.
  case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
  case PREFERRED_CLUSTER: saved->hints |= 1u << attribute->id; return true;
  // These order it among other work, of which a replay has none.
  case CU_LAUNCH_ATTRIBUTE_IGNORE:
  case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
  case CU_LAUNCH_ATTRIBUTE_PRIORITY:
  case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
  case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
  case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
  case LINK_SCHEDULING: return true;
  default: return fail(FAILURE_ERROR, "it has launch attribute %d, which culua cannot replay", attribute->id);
  }
}

// A card without clusters may know none of their attributes.
static int attribute_or(CUfunction function, CUfunction_attribute which, int otherwise) {
  int value;
  return cuda.cuFuncGetAttribute(&value, which, function) == CUDA_SUCCESS ? value : otherwise;
}

bool launch_describe(const ProgramLaunch *launch, CUfunction function, SavedLaunch *saved) {
  const CUlaunchConfig *config = &launch->config;
  *saved = (SavedLaunch){
      .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
      .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
      .cluster = {attribute_or(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, 0),
                  attribute_or(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, 0),
                  attribute_or(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, 0)},
      .shared = config->sharedMemBytes,
      .cooperative = launch->is_cooperative,
      .carveout = attribute_or(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, -1),
      .cluster_policy = attribute_or(function, CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE, 0),
  };
  for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
    if (!take_attribute(&config->attrs[i], saved)) return false;
  for (int i = 1; i < 3; i++) saved->cluster[i] = saved->cluster[0] ? MAX(saved->cluster[i], 1) : 0;
  return true;
}

// All arguments in one, as the kernel takes them.
static Bytes packed_arguments(void *const *extra) {
  Bytes packed = {0};
  for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) packed.data = extra[1];
    if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE) packed.size = *(const size_t *)extra[1];
  }
  return packed;
}

bool launch_copy_arguments(const ProgramLaunch *launch, CUfunction function, Bytes *sizes, Bytes *arguments) {
  Bytes packed = packed_arguments(launch->extra);
  for (size_t i = 0, offset, size;; i++) {
    CUresult status = cuda.cuFuncGetParamInfo(function, i, &offset, &size);
    if (status == CUDA_ERROR_INVALID_VALUE) return true; // there are no more
    if (!cuda_checked(status, "cuFuncGetParamInfo")) return false;
    bytes_append(sizes, &(uint32_t){size}, sizeof(uint32_t));
    char *to = memset(bytes_extend(arguments, size), 0, size);
    if (launch->arguments && launch->arguments[i])
      memcpy(to, launch->arguments[i], size);
    else if (packed.data && offset < packed.size)
      memcpy(to, packed.data + offset, MIN(size, packed.size - offset));
  }
}
