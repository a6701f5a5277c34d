#include "host/compile/job.h"

#include "host/base/generations.h"

// clang-format off
const Schema job_schema = STRUCT_SCHEMA(CompileJob,
  MEMBER(CompileJob, name),
  MEMBER(CompileJob, source),
  LIST_MEMBER(CompileJob, defines, named_text_schema),
  LIST_MEMBER(CompileJob, switched_off, text_schema),
  LIST_MEMBER(CompileJob, include, text_schema),
  LIST_MEMBER(CompileJob, first_headers, text_schema),
  LIST_MEMBER(CompileJob, flags, text_schema),
  LIST_MEMBER(CompileJob, instances, text_schema),
  MEMBER(CompileJob, compiler),
  LIST_MEMBER(CompileJob, host_flags, text_schema),
  LIST_MEMBER(CompileJob, link_flags, text_schema),
  MEMBER(CompileJob, cache),
  MEMBER(CompileJob, watch),
  MEMBER(CompileJob, arch),
  MEMBER(CompileJob, own_arch),
  MEMBER(CompileJob, device),
  MEMBER(CompileJob, device_arch),
  MEMBER(CompileJob, driver),
  LIST_MEMBER(CompileJob, codes, named_text_schema),
  MEMBER(CompileJob, translate),
  MEMBER(CompileJob, describe),
  MEMBER(CompileJob, probe),
  MEMBER(CompileJob, library),
  MEMBER(CompileJob, describes_all),
  MEMBER(CompileJob, is_binary),
  LIST_MEMBER(CompileJob, signatures, named_text_schema),
  MEMBER(CompileJob, disassemble),
  LIST_MEMBER(CompileJob, local_headers, text_schema),
  LIST_MEMBER(CompileJob, toolkit_headers, named_text_schema),
  MEMBER(CompileJob, folder),
  MEMBER(CompileJob, probes_signatures),
  MEMBER(CompileJob, is_hollow),
  MEMBER(CompileJob, precompiled_length),
  MEMBER(CompileJob, precompiled),
  MEMBER(CompileJob, machine),
);
// clang-format on

CompileJob job_copy(const CompileJob *job) {
  CompileJob copy = {0};
  schema_copy(&job_schema, &copy, job);
  return copy;
}

void job_free(CompileJob *job) { schema_free(&job_schema, job); }

ToolkitNeed job_need(const CompileJob *job) {
  return (ToolkitNeed){architecture_number(job->device_arch ? job->device_arch : job->arch), job->driver};
}
