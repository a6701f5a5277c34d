#include "host/observer/call_kinds.h"

#include "host/base/bytes.h"
#include "host/base/failure.h"
#include "host/observer/journal.h"

#include <fnmatch.h>

static bool matches(const char *name, const char *pattern) {
  return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

static Phase phase_of(const char *name) {
  static const struct {
    const char *pattern;
    Phase phase;
  } phases[] = {
      {"cuInit", PHASE_DRIVER},
      {"cu?(da)@(CtxCreate|CtxDestroy|DevicePrimaryCtxRe|DeviceReset|InitDevice)*", PHASE_CONTEXT},
      {"cu?(da)@(Module|Library|Func)@(Load|Unload|GetFunction|GetModule|GetKernel|GetGlobal)*",
       PHASE_MODULES},
      {"cu@(Link|KernelGetFunction)*", PHASE_MODULES},
      {"cuda@(Malloc|Free|HostAlloc|HostRegister|HostUnregister)*", PHASE_ALLOCATION},
      {"cuMem?(Host)@(Alloc|Free|Register|Unregister|Create|Release|Map|Unmap|Address|SetAccess)*",
       PHASE_ALLOCATION},
      {"cu?(da)Mem@(cpy|set|Prefetch)*", PHASE_COPIES},
      {"cu?(da)?(Graph)Launch*", PHASE_LAUNCHES},
      {"*Synchronize*", PHASE_WAITS},
  };
  for (size_t i = 0; i < COUNT_OF(phases); i++)
    if (matches(name, phases[i].pattern)) return phases[i].phase;
  return PHASE_CALLS;
}

static CallKind classify(const char *name) {
  return (CallKind){
      .name = journal_text(name),
      .phase = phase_of(name),
      .returns_status = !matches(name, "@(cudaGetError@(Name|String)|cudaCreateChannelDesc|__cuda*)*"),
      .names_kernel = matches(name, "*Launch?(Cooperative)Kernel*"),
      .waits = matches(name, "@(*Synchronize*|cudaMemcpy?(_ptds)|cuMemcpyDtoH_*)"),
      .captures = (int8_t)(matches(name, "*StreamBeginCapture*") - matches(name, "*StreamEndCapture*")),
  };
}

CallKind call_kind(CUpti_CallbackDomain domain, CUpti_CallbackId id, const char *name) {
  enum { MOST_IDS = 2048 };
  static CallKind known[2][MOST_IDS];
  if (id >= MOST_IDS) return classify(name);
  CallKind kind, *place = &known[domain == CUPTI_CB_DOMAIN_RUNTIME_API][id];
  __atomic_load(place, &kind, __ATOMIC_RELAXED);
  if (kind.name) return kind;
  kind = classify(name);
  __atomic_store(place, &kind, __ATOMIC_RELAXED);
  return kind;
}
