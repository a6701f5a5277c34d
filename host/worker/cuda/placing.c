#include "host/worker/cuda/placing.h"

#include "host/worker/cuda/descriptors.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
  RESERVED_UNIT = 32 << 20, // the driver takes addresses from the system in such units
  MAPPED_UNIT = 2 << 20,
  MOST_SPARES = 4096,
};

typedef struct {
  Address start, end;
  bool is_pinned;
} Span;

typedef struct {
  Bytes reserved, mapped; // of Span
} Placed;

// Whole units that cover the ranges. Pinned memory and the device's are kept apart if `by_kind`.
static Bytes cover(const SavedRange *ranges, size_t count, size_t unit, bool by_kind) {
  Bytes spans = {0};
  Span *last = NULL;
  for (const SavedRange *range = ranges; range < ranges + count; range++) {
    Span span = {range->address / unit * unit, round_up(range->address + range->bytes, unit),
                 by_kind && range->kind == RANGE_PINNED};
    if (last && (span.start < last->end || (span.start == last->end && span.is_pinned == last->is_pinned))) {
      last->end = span.end;
      continue;
    }
    last = bytes_extend(&spans, sizeof span);
    *last = span;
  }
  return spans;
}

static bool is_vacant(const Span *span) {
  void *wanted = (void *)(uintptr_t)span->start;
  size_t bytes = span->end - span->start;
  void *given = mmap(wanted, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return given != MAP_FAILED && munmap(given, bytes) == 0 && given == wanted;
}

// The driver heeds the address only once it has no spare ones that fit, so those are held meanwhile.
static bool reserve_past_spares(const Span *span, Bytes *spares) {
  do {
    CUdeviceptr given;
    if (!CU(cuMemAddressReserve, &given, span->end - span->start, 0, span->start, 0)) return false;
    if (given == span->start) return true;
    bytes_append(spares, &given, sizeof given);
  } while (COUNT_IN(CUdeviceptr, spares) < MOST_SPARES && is_vacant(span));
  return fail(FAILURE_LIMIT,
              "its memory must lie where the program's did, at 0x%" PRIx64 ", and that is taken",
              span->start);
}

static bool reserve(const Span *span, Placed *placed) {
  Bytes spares = {0};
  bool ok = reserve_past_spares(span, &spares);
  if (ok) bytes_append(&placed->reserved, span, sizeof *span);
  FOR_EACH_IN(CUdeviceptr, spare, &spares)
    ok = AND_CLEAN_UP(ok, CU(cuMemAddressFree, *spare, span->end - span->start));
  bytes_free(&spares);
  return ok;
}

static bool map(const Span *span, CUdevice device, Placed *placed) {
  const CUmemLocation gpu = {CU_MEM_LOCATION_TYPE_DEVICE, device}, host = {CU_MEM_LOCATION_TYPE_HOST_NUMA, 0};
  CUmemAllocationProp wanted = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                .location = span->is_pinned ? host : gpu};
  CUmemGenericAllocationHandle memory;
  size_t bytes = span->end - span->start;
  if (!CU(cuMemCreate, &memory, bytes, &wanted, 0)) return false;
  bool is_mapped = CU(cuMemMap, span->start, bytes, 0, memory, 0);
  if (is_mapped) bytes_append(&placed->mapped, span, sizeof *span);
  if (!AND_CLEAN_UP(is_mapped, CU(cuMemRelease, memory))) return false; // it lasts as long as it is mapped
  const CUmemAccessDesc users[] = {{gpu, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
                                   {host, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}};
  return CU(cuMemSetAccess, span->start, bytes, users, span->is_pinned ? 2 : 1);
}

static bool reserve_and_map(const Bytes *to_reserve, const Bytes *to_map, Placed *placed) {
  CUdevice device;
  if (!CU(cuCtxGetDevice, &device)) return false;
  FOR_EACH_IN(Span, span, to_reserve) {
    if (!reserve(span, placed)) return false;
  }
  FOR_EACH_IN(Span, span, to_map) {
    if (!map(span, device, placed)) return false;
  }
  return true;
}

bool placing_place(const SavedRange *ranges, size_t count, void **placed) {
  Bytes to_reserve = cover(ranges, count, RESERVED_UNIT, false);
  Bytes to_map = cover(ranges, count, MAPPED_UNIT, true);
  *placed = must(calloc(1, sizeof(Placed)));
  bool ok = reserve_and_map(&to_reserve, &to_map, *placed);
  bytes_free(&to_reserve);
  bytes_free(&to_map);
  return ok || AND_CLEAN_UP(false, placing_unplace(*placed));
}

static bool give_back(const Placed *placed) {
  FOR_EACH_IN(Span, span, &placed->mapped) {
    if (!CU(cuMemUnmap, span->start, span->end - span->start)) return false;
  }
  FOR_EACH_IN(Span, span, &placed->reserved) {
    if (!CU(cuMemAddressFree, span->start, span->end - span->start)) return false;
  }
  return true;
}

bool placing_unplace(void *placed) {
  Placed *own = placed;
  bool ok = give_back(own);
  bytes_free(&own->reserved);
  bytes_free(&own->mapped);
  free(own);
  return ok;
}

static bool make_array(const SavedTexture *texture, const void *texels, CUarray *array) {
  const uint64_t *sizes = texture->sizes;
  CUDA_ARRAY3D_DESCRIPTOR wanted = {sizes[0],        sizes[1],          sizes[2],
                                    texture->format, texture->channels, texture->array_flags};
  if (!CU(cuArray3DCreate, array, &wanted)) return false;
  CUDA_MEMCPY3D whole = texture_copy_of_whole(texture);
  whole.srcMemoryType = CU_MEMORYTYPE_HOST;
  whole.srcHost = texels;
  whole.dstMemoryType = CU_MEMORYTYPE_ARRAY;
  whole.dstArray = *array;
  return CU(cuMemcpy3DAsync, &whole, NULL) && CU(cuStreamSynchronize, NULL);
}

static void describe_resource(const SavedTexture *texture, CUarray array, CUDA_RESOURCE_DESC *resource) {
  memset(resource, 0, sizeof *resource);
  if (array) {
    resource->resType = CU_RESOURCE_TYPE_ARRAY;
    resource->res.array.hArray = array;
  } else if (texture->kind == TEXTURE_LINEAR) {
    resource->resType = CU_RESOURCE_TYPE_LINEAR;
    resource->res.linear = (__typeof__(resource->res.linear)){texture->address, texture->format,
                                                              texture->channels, texture->sizes[0]};
  } else {
    resource->resType = CU_RESOURCE_TYPE_PITCH2D;
    resource->res.pitch2D =
        (__typeof__(resource->res.pitch2D)){texture->address,  texture->format,   texture->channels,
                                            texture->sizes[0], texture->sizes[1], texture->pitch};
  }
}

// The driver gives out the lowest handle that is free, so the same texture is made until it has the right
// one.
static bool make_with_handle(const SavedTexture *texture, CUarray array, Bytes *surplus) {
  CUDA_RESOURCE_DESC resource;
  describe_resource(texture, array, &resource);
  CUDA_TEXTURE_DESC sampling = {
      .filterMode = texture->filter, .flags = texture->flags, .maxAnisotropy = texture->anisotropy};
  for (int i = 0; i < 3; i++) sampling.addressMode[i] = texture->address_modes[i];
  memcpy(sampling.borderColor, texture->border, sizeof texture->border);
  for (CUtexObject made = 0; made <= texture->handle;) {
    if (!CU(cuTexObjectCreate, &made, &resource, &sampling, NULL)) return false;
    if (made == texture->handle) return true;
    bytes_append(surplus, &made, sizeof made);
  }
  return fail(FAILURE_LIMIT,
              "its texture must have the handle that the program's had, %" PRIu64 ", and that is taken",
              texture->handle);
}

bool placing_rebuild_texture(const SavedTexture *texture, const void *texels, Handle *descriptor) {
  CUarray array = NULL;
  Bytes surplus = {0};
  bool ok = texture->kind != TEXTURE_ARRAY || make_array(texture, texels, &array);
  if (ok) ok = make_with_handle(texture, array, &surplus);
  *descriptor = descriptors_adopt(array, ok ? texture->handle : 0);
  FOR_EACH_IN(CUtexObject, made, &surplus) ok = AND_CLEAN_UP(ok, CU(cuTexObjectDestroy, *made));
  bytes_free(&surplus);
  return ok || AND_CLEAN_UP(false, descriptors_drop(*descriptor));
}

bool placing_prefer(void *function, Preferences preferences) {
  if (!CU(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
          preferences.carveout))
    return false;
  return !preferences.cluster_policy ||
         CU(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
            preferences.cluster_policy);
}
