#include "host/worker/reach.h"

#include "host/worker/modules.h"

#include <stdlib.h>

enum { ACCESS_ANY = ACCESS_READ | ACCESS_WRITE, SEARCHED = 4 };

static void mark(Address address, unsigned access) {
  Region *region = region_at(address);
  if (region) region->access |= access;
}

static void mark_launch(const Launch *launch) {
  const Function *function = function_of(launch);
  for (const Parameter *param = function->parameters;
       param < function->parameters + function->parameter_count; param++)
    for (uint32_t i = 0; i < param->words; i++) mark(launch->arguments[param->word + i], param->access);
  FOR_EACH_IN(Region *, variable, &function->module->variables) (*variable)->access |= ACCESS_ANY;
}

static void mark_directly_reached(Work work) {
  FOR_EACH_REQUEST(request, work) {
    if (request->kind == REQUEST_LAUNCH) mark_launch((const Launch *)request);
    if (request->kind == REQUEST_FILL) mark(((const Fill *)request)->to, ACCESS_WRITE);
    if (request->kind != REQUEST_COPY) continue;
    mark(((const Copy *)request)->to, ACCESS_WRITE);
    mark(((const Copy *)request)->from, ACCESS_READ);
  }
}

// As find_pointers in kernels/runtime/memory.cu has it.
typedef struct {
  Address begin, end;
  uint64_t found;
} Span;

// Searches what is read and not yet searched. `grew` tells whether there was any.
static bool search_once(const Tools *tools, Bytes *regions, Span *spans, Address table, bool *grew) {
  size_t count = COUNT_IN(Region *, regions);
  *grew = false;
  FOR_EACH_IN(Region *, each, regions) {
    Region *region = *each;
    if ((region->access & (ACCESS_READ | SEARCHED)) != ACCESS_READ) continue;
    region->access |= SEARCHED;
    if (region->address % sizeof(Address) || region->bytes < sizeof(Address)) continue;
    *grew = true;
    if (!SUBMIT_TOOL(tools->find_pointers, region->bytes, region->address, region->bytes / sizeof(Address),
                     table, count))
      return false;
  }
  if (!*grew) return true;
  if (!submit_copy((uintptr_t)spans, table, count * sizeof *spans) || !backend->sync(0)) return false;
  for (size_t i = 0; i < count; i++)
    if (spans[i].found) ((Region **)regions->data)[i]->access |= ACCESS_ANY;
  return true;
}

bool reach_find(Work work, const Tools *tools, Bytes *regions) {
  regions_list(regions);
  if (!regions->size) return true;
  Bytes spans = {0};
  FOR_EACH_IN(Region *, region, regions) {
    (*region)->access = 0;
    bytes_append(&spans, &(Span){(*region)->address, (*region)->address + (*region)->bytes, 0}, sizeof(Span));
  }
  mark_directly_reached(work);
  Address table;
  bool ok = block_allocate(spans.size, true, &table);
  if (ok) {
    ok = submit_copy(table, (uintptr_t)spans.data, spans.size);
    for (bool grew = true; ok && grew;) ok = search_once(tools, regions, (Span *)spans.data, table, &grew);
    ok = ok && backend->sync(0) && block_release(table, spans.size, true);
  }
  bytes_free(&spans);
  return ok;
}

size_t reach_bytes(const Bytes *regions) {
  size_t bytes = 0;
  FOR_EACH_IN(Region *, region, regions) bytes += (*region)->access ? (*region)->bytes : 0;
  return bytes;
}
