#include "host/compile/worker/foreign.h"

#include "host/compile/worker/nvcc_unit.h"

#include <string.h>

static bool is_foreign(const char *symbol, const char *name, const CompileResult *result) {
  // Programs have namespaces called cuda too.
  static const char *const libraries[] = {
      "cub::", "thrust::", "cuda::std::", "cuda::ptx::", "cuda::__", "__nv_", "culua_anchor", INSTANCE_TAG};
  FOR_EACH(instance, result->instances) {
    if (strcmp(instance->text, symbol) == 0) return false;
  }
  for (size_t i = 0; i < COUNT_OF(libraries); i++)
    if (starts_with(name, libraries[i])) return true;
  return false;
}

#define DROP_FOREIGN(result, list, schema)                                                                   \
  do {                                                                                                       \
    size_t kept = 0;                                                                                         \
    FOR_EACH(item, (result)->list) {                                                                         \
      if (is_foreign(item->symbol, item->name, result))                                                      \
        schema_free(&(schema), item);                                                                        \
      else                                                                                                   \
        (result)->list.items[kept++] = *item;                                                                \
    }                                                                                                        \
    (result)->list.count = kept;                                                                             \
  } while (0)

void foreign_drop_variables(CompileResult *result) { DROP_FOREIGN(result, globals, compiled_global_schema); }
void foreign_drop_kernels(CompileResult *result) { DROP_FOREIGN(result, entries, compiled_entry_schema); }
