#include "host/observer/capture/textures.h"

#include "host/base/tree.h"
#include "host/observer/capture/ledger.h"

#include <stdlib.h>
#include <string.h>

static bool describe_array(CUarray array, SavedTexture *texture) {
  CUDA_ARRAY3D_DESCRIPTOR found;
  if (!CUDA(cuArray3DGetDescriptor, &found, array)) return false;
  *texture = (SavedTexture){.kind = TEXTURE_ARRAY,
                            .format = found.Format,
                            .channels = found.NumChannels,
                            .array_flags = found.Flags,
                            .sizes = {found.Width, found.Height, found.Depth}};
  return texture_array_bytes(texture) > 0 && !(found.Flags & CUDA_ARRAY3D_SPARSE);
}

// False for one that cannot be rebuilt.
static bool describe_resource(const CUDA_RESOURCE_DESC *resource, SavedTexture *texture) {
  const __typeof__(resource->res.linear) *linear = &resource->res.linear;
  const __typeof__(resource->res.pitch2D) *pitched = &resource->res.pitch2D;
  switch (resource->resType) {
  case CU_RESOURCE_TYPE_LINEAR:
    *texture = (SavedTexture){.kind = TEXTURE_LINEAR,
                              .format = linear->format,
                              .channels = linear->numChannels,
                              .address = linear->devPtr,
                              .sizes = {linear->sizeInBytes}};
    return true;
  case CU_RESOURCE_TYPE_PITCH2D:
    *texture = (SavedTexture){.kind = TEXTURE_PITCHED,
                              .format = pitched->format,
                              .channels = pitched->numChannels,
                              .address = pitched->devPtr,
                              .pitch = pitched->pitchInBytes,
                              .sizes = {pitched->width, pitched->height}};
    return true;
  case CU_RESOURCE_TYPE_ARRAY: return describe_array(resource->res.array.hArray, texture);
  default: return false;
  }
}

static bool describe(CUtexObject handle, SavedTexture *texture, CUarray *array) {
  CUDA_RESOURCE_DESC resource;
  CUDA_TEXTURE_DESC sampling;
  if (!CUDA(cuTexObjectGetResourceDesc, &resource, handle) || !describe_resource(&resource, texture))
    return false;
  if (!CUDA(cuTexObjectGetTextureDesc, &sampling, handle)) return false;
  *array = texture->kind == TEXTURE_ARRAY ? resource.res.array.hArray : NULL;
  texture->handle = handle;
  texture->filter = sampling.filterMode;
  texture->flags = sampling.flags;
  texture->anisotropy = sampling.maxAnisotropy;
  for (int i = 0; i < 3; i++) texture->address_modes[i] = sampling.addressMode[i];
  memcpy(texture->border, sampling.borderColor, sizeof texture->border);
  // A texture may have outlived its memory.
  return *array || CUDA(cuMemGetAddressRange, NULL, NULL, texture->address);
}

static bool save_texels(CaptureWriter *writer, CUarray array, SavedTexture *texture) {
  if (!array) return capture_write(writer, "", 0, &texture->texels);
  size_t bytes = texture_array_bytes(texture);
  CUDA_MEMCPY3D whole = texture_copy_of_whole(texture);
  whole.srcMemoryType = CU_MEMORYTYPE_ARRAY;
  whole.srcArray = array;
  whole.dstMemoryType = CU_MEMORYTYPE_HOST;
  if (!(whole.dstHost = malloc(bytes))) return fail_errno("a copy of a texture");
  bool ok = CUDA(cuMemcpy3D, &whole) && capture_write(writer, whole.dstHost, bytes, &texture->texels);
  free(whole.dstHost);
  return ok;
}

static bool save_each(CaptureWriter *writer, const Bytes *handles, SavedLaunch *launch, Bytes *saved) {
  FOR_EACH_IN(uint64_t, handle, handles) {
    SavedTexture texture;
    CUarray array;
    if (!describe(*handle, &texture, &array)) {
      launch->lacks |= LACKS_TEXTURES;
      continue;
    }
    if (!save_texels(writer, array, &texture)) return false;
    bytes_append(saved, &texture, sizeof texture);
  }
  return capture_write(writer, saved->data, saved->size, &launch->textures);
}

bool textures_save(CaptureWriter *writer, SavedLaunch *launch, Bytes *addresses) {
  Bytes handles = {0}, saved = {0};
  if (ledger()->surfaces) launch->lacks |= LACKS_SURFACES;
  if (ledger()->viewed_textures) launch->lacks |= LACKS_TEXTURES;
  tree_list(ledger()->textures, &handles);
  bool ok = save_each(writer, &handles, launch, &saved);
  FOR_EACH_IN(SavedTexture, texture, &saved)
    bytes_append(addresses, &texture->address, sizeof texture->address);
  bytes_free(&handles);
  bytes_free(&saved);
  return ok;
}
