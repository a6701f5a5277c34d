#include "host/observer/capture/atlas.h"

#include "host/base/symbols.h"
#include "host/observer/capture/driver.h"

#include <stdlib.h>

typedef struct {
  unsigned type, is_managed; // the type is 0 for no memory
  int device;
  CUdeviceptr reserved_start;
  size_t reserved_bytes;
} Facts;

static bool learn(uint64_t address, Facts *facts) {
  CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                 CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                 CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  void *answers[] = {&facts->type, &facts->is_managed, &facts->device, &facts->reserved_start,
                     &facts->reserved_bytes};
  *facts = (Facts){0};
  return CUDA(cuPointerGetAttributes, COUNT_OF(asked), asked, answers, address);
}

static bool classify(const Facts *facts, Area *area) {
  CUdevice own;
  if (!CUDA(cuCtxGetDevice, &own)) return false;
  if (facts->is_managed)
    area->refusal = "managed memory";
  else if (facts->type == CU_MEMORYTYPE_HOST)
    area->kind = RANGE_PINNED;
  else if (facts->device != own)
    area->refusal = "another GPU's memory";
  return true;
}

bool atlas_add_variable(Atlas *atlas, void *module, const char *symbol) {
  CUdeviceptr address;
  size_t bytes;
  Facts facts;
  CUresult status = cuda.cuModuleGetGlobal(&address, &bytes, module, symbol);
  if (status == CUDA_ERROR_NOT_FOUND) return true;
  if (!cuda_checked(status, "cuModuleGetGlobal") || !learn(address, &facts)) return false;
  Area area = {.start = address, .end = address + bytes, .kind = RANGE_DEVICE};
  if (!symbol_is_literal(symbol)) {
    area.kind = RANGE_VARIABLE;
    area.symbol = symbol;
  }
  if (facts.is_managed) area.refusal = "a __managed__ variable";
  if (bytes) bytes_append(&atlas->areas, &area, sizeof area);
  return true;
}

static bool find_mapping(uint64_t address, Area *mapping) {
  CUdeviceptr start;
  size_t bytes;
  if (cuda.cuMemGetAddressRange(&start, &bytes, address) != CUDA_SUCCESS || !bytes) return false;
  *mapping = (Area){.start = start, .end = start + bytes, .kind = RANGE_DEVICE};
  return true;
}

// An array may run across all the mappings that touch within one reservation.
static void join_mappings(const Facts *facts, Area *area) {
  Area next;
  while (area->start > facts->reserved_start && find_mapping(area->start - 1, &next))
    area->start = next.start;
  while (area->end < facts->reserved_start + facts->reserved_bytes && find_mapping(area->end, &next))
    area->end = next.end;
}

static int by_start(const void *a, const void *b) {
  uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
  return (left > right) - (left < right);
}

static void sort(Bytes *records, size_t size) {
  if (records->size) qsort(records->data, records->size / size, size, by_start);
}

typedef struct {
  uint64_t handle;
  size_t area;
} Backing;

static bool list_backings(const Area *area, size_t number, Bytes *backings) {
  CUmemGenericAllocationHandle handle;
  for (Area mapping = {.end = area->start}; mapping.end < area->end && find_mapping(mapping.end, &mapping);) {
    // Memory that cuMemMap has not mapped has no handle.
    if (cuda.cuMemRetainAllocationHandle(&handle, (void *)(uintptr_t)mapping.start) != CUDA_SUCCESS)
      return true;
    bytes_append(backings, &(Backing){handle, number}, sizeof(Backing));
    if (!CUDA(cuMemRelease, handle)) return false;
  }
  return true;
}

static void refuse_aliases(Atlas *atlas, Bytes *backings) {
  Area *areas = (Area *)atlas->areas.data;
  const Backing *all = (const Backing *)backings->data;
  sort(backings, sizeof(Backing));
  for (size_t i = 1; i < COUNT_IN(Backing, backings); i++)
    if (all[i].handle == all[i - 1].handle)
      areas[all[i].area].refusal = areas[all[i - 1].area].refusal = "memory that is mapped at two addresses";
}

// Moves `covered` to the end of the area, if there is one.
static bool add_area_at(Atlas *atlas, uint64_t address, uint64_t *covered, Bytes *backings) {
  Facts facts;
  Area area;
  if (!learn(address, &facts)) return false;
  if (!facts.type || !find_mapping(address, &area)) return true;
  join_mappings(&facts, &area);
  *covered = area.end;
  if (!classify(&facts, &area) || !list_backings(&area, COUNT_IN(Area, &atlas->areas), backings))
    return false;
  bytes_append(&atlas->areas, &area, sizeof area);
  return true;
}

static Area *holder_among(Area *areas, size_t count, uint64_t address) {
  size_t low = 0;
  for (size_t high = count; low < high;) {
    size_t middle = (low + high) / 2;
    if (areas[middle].start <= address)
      low = middle + 1;
    else
      high = middle;
  }
  return low && address <= areas[low - 1].end ? &areas[low - 1] : NULL;
}

bool atlas_add_addresses(Atlas *atlas, Bytes *addresses) {
  size_t variables = COUNT_IN(Area, &atlas->areas);
  sort(&atlas->areas, sizeof(Area));
  sort(addresses, sizeof(uint64_t));
  Bytes backings = {0};
  uint64_t covered = 1;
  bool ok = true;
  FOR_EACH_IN(uint64_t, address, addresses) {
    const Area *variable = holder_among((Area *)atlas->areas.data, variables, *address);
    if (*address < covered || (variable && *address < variable->end)) continue;
    if (!(ok = add_area_at(atlas, *address, &covered, &backings))) break;
  }
  refuse_aliases(atlas, &backings);
  bytes_free(&backings);
  return ok;
}

void atlas_finish(Atlas *atlas) {
  sort(&atlas->areas, sizeof(Area));
  FOR_EACH_IN(Area, area, &atlas->areas) {
    if (!atlas->lowest) atlas->lowest = area->start;
    atlas->highest = area->end;
  }
}

void atlas_free(Atlas *atlas) {
  FOR_EACH_IN(Area, area, &atlas->areas) bytes_free(&area->pieces);
  bytes_free(&atlas->areas);
}

Area *atlas_find(const Atlas *atlas, uint64_t address) {
  return holder_among((Area *)atlas->areas.data, COUNT_IN(Area, &atlas->areas), address);
}
