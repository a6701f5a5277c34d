#include "host/worker/refusals.h"

#include "host/protocol/queue.h"

bool refusal_note(json_t *evidence, const char *what) {
  if (ends_worker(failure()->kind)) return false;
  if (!json_object_get(evidence, "refusals")) json_object_set_new(evidence, "refusals", must(json_object()));
  json_object_set_new(json_object_get(evidence, "refusals"), what, json_string_nocheck(failure()->message));
  return true;
}
