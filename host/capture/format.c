#include "host/capture/format.h"

#include <cuda.h>

#define XXH_INLINE_ALL // the observer links no library
#include <xxhash.h>

Checksum capture_checksum(const void *data, size_t bytes) {
  XXH128_hash_t hash = XXH3_128bits(data, bytes);
  return (Checksum){hash.high64, hash.low64};
}

static uint64_t channel_bytes(uint32_t format) {
  switch (format) {
  case CU_AD_FORMAT_UNSIGNED_INT8:
  case CU_AD_FORMAT_SIGNED_INT8: return 1;
  case CU_AD_FORMAT_UNSIGNED_INT16:
  case CU_AD_FORMAT_SIGNED_INT16:
  case CU_AD_FORMAT_HALF: return 2;
  case CU_AD_FORMAT_UNSIGNED_INT32:
  case CU_AD_FORMAT_SIGNED_INT32:
  case CU_AD_FORMAT_FLOAT: return 4;
  default: return 0;
  }
}

enum { LONGEST_SIDE = 1 << 19, MOST_CHANNELS = 4 };

static uint64_t texture_row_bytes(const SavedTexture *texture) {
  if (texture->sizes[0] > LONGEST_SIDE || texture->channels > MOST_CHANNELS) return 0;
  return texture->sizes[0] * texture->channels * channel_bytes(texture->format);
}

uint64_t texture_array_bytes(const SavedTexture *texture) {
  uint64_t bytes = texture_row_bytes(texture);
  for (int i = 1; i < 3; i++) {
    if (texture->sizes[i] > LONGEST_SIDE) return 0;
    if (texture->sizes[i]) bytes *= texture->sizes[i];
  }
  return bytes;
}

CUDA_MEMCPY3D texture_copy_of_whole(const SavedTexture *texture) {
  const uint64_t *sizes = texture->sizes;
  CUDA_MEMCPY3D whole = {.WidthInBytes = texture_row_bytes(texture),
                         .Height = sizes[1] ? sizes[1] : 1,
                         .Depth = sizes[2] ? sizes[2] : 1};
  whole.srcPitch = whole.dstPitch = whole.WidthInBytes;
  whole.srcHeight = whole.dstHeight = whole.Height;
  return whole;
}
