#include "host/worker/cuda/descriptors.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  DescriptorSpec spec;
  CUarray array;
  CUtexObject texture;
  CUsurfObject surface;
} Object;

bool descriptors_read_limits(CUdevice device, DescriptorLimits *limits) {
#define MOST(NAME) CU_DEVICE_ATTRIBUTE_MAXIMUM_##NAME
  int major;
  const DeviceAttribute attributes[] = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
      {CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, &limits->alignment},
      {CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT, &limits->pitch_alignment},
      {MOST(TEXTURE1D_LINEAR_WIDTH), &limits->linear_width},
      {MOST(TEXTURE2D_LINEAR_WIDTH), &limits->pitched_sizes[0]},
      {MOST(TEXTURE2D_LINEAR_HEIGHT), &limits->pitched_sizes[1]},
      {MOST(TEXTURE2D_LINEAR_PITCH), &limits->pitch},
      {MOST(TEXTURE1D_WIDTH), &limits->texture_sizes[0][0]},
      {MOST(TEXTURE2D_WIDTH), &limits->texture_sizes[1][0]},
      {MOST(TEXTURE2D_HEIGHT), &limits->texture_sizes[1][1]},
      {MOST(TEXTURE3D_WIDTH), &limits->texture_sizes[2][0]},
      {MOST(TEXTURE3D_HEIGHT), &limits->texture_sizes[2][1]},
      {MOST(TEXTURE3D_DEPTH), &limits->texture_sizes[2][2]},
      {MOST(SURFACE1D_WIDTH), &limits->surface_sizes[0][0]},
      {MOST(SURFACE2D_WIDTH), &limits->surface_sizes[1][0]},
      {MOST(SURFACE2D_HEIGHT), &limits->surface_sizes[1][1]},
      {MOST(SURFACE3D_WIDTH), &limits->surface_sizes[2][0]},
      {MOST(SURFACE3D_HEIGHT), &limits->surface_sizes[2][1]},
      {MOST(SURFACE3D_DEPTH), &limits->surface_sizes[2][2]},
  };
  if (!driver_read_attributes(device, attributes, COUNT_OF(attributes))) return false;
  limits->has_tensor_maps = major >= 9;
  return true;
}

static CUtensorMapDataType tensor_type(const DescriptorSpec *spec) {
  bool is_wide = spec->number_bytes == 8;
  if (spec->number == TYPE_HALF) return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
  if (spec->number == TYPE_BFLOAT) return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
  if (spec->number_bytes == 1) return CU_TENSOR_MAP_DATA_TYPE_UINT8;
  if (spec->number_bytes == 2) return CU_TENSOR_MAP_DATA_TYPE_UINT16;
  if (spec->number == TYPE_FLOAT)
    return is_wide ? CU_TENSOR_MAP_DATA_TYPE_FLOAT64 : CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  if (spec->number == TYPE_SIGNED)
    return is_wide ? CU_TENSOR_MAP_DATA_TYPE_INT64 : CU_TENSOR_MAP_DATA_TYPE_INT32;
  return is_wide ? CU_TENSOR_MAP_DATA_TYPE_UINT64 : CU_TENSOR_MAP_DATA_TYPE_UINT32;
}

static CUtensorMapSwizzle tensor_swizzle(uint32_t bytes) {
  switch (bytes) {
  case 32: return CU_TENSOR_MAP_SWIZZLE_32B;
  case 64: return CU_TENSOR_MAP_SWIZZLE_64B;
  case 128: return CU_TENSOR_MAP_SWIZZLE_128B;
  default: return CU_TENSOR_MAP_SWIZZLE_NONE;
  }
}

static bool encode_tensor_map(const DescriptorSpec *spec, char *argument) {
  static const cuuint32_t steps[MOST_TENSOR_RANK] = {1, 1, 1, 1, 1};
  cuuint64_t strides[MOST_TENSOR_RANK] = {0}, stride = spec->number_bytes;
  for (uint32_t i = 0; i + 1 < spec->rank; i++) strides[i] = stride *= spec->sizes[i];
  _Alignas(128) CUtensorMap map;
  if (!CU(cuTensorMapEncodeTiled, &map, tensor_type(spec), spec->rank, (void *)(uintptr_t)spec->address,
          spec->sizes, strides, spec->box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
          tensor_swizzle(spec->swizzle), CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
          CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE))
    return false;
  memcpy(argument, &map, TENSOR_MAP_BYTES);
  return true;
}

static CUarray_format texel_format(const DescriptorSpec *spec) {
  bool is_signed = spec->number == TYPE_SIGNED;
  if (spec->number == TYPE_FLOAT) return CU_AD_FORMAT_FLOAT;
  if (spec->number == TYPE_HALF) return CU_AD_FORMAT_HALF;
  if (spec->number_bytes == 1) return is_signed ? CU_AD_FORMAT_SIGNED_INT8 : CU_AD_FORMAT_UNSIGNED_INT8;
  if (spec->number_bytes == 2) return is_signed ? CU_AD_FORMAT_SIGNED_INT16 : CU_AD_FORMAT_UNSIGNED_INT16;
  return is_signed ? CU_AD_FORMAT_SIGNED_INT32 : CU_AD_FORMAT_UNSIGNED_INT32;
}

static bool make_array(Object *object) {
  const DescriptorSpec *spec = &object->spec;
  CUDA_ARRAY3D_DESCRIPTOR wanted = {
      .Width = spec->sizes[0],
      .Height = spec->rank > 1 ? spec->sizes[1] : 0,
      .Depth = spec->rank > 2 ? spec->sizes[2] : 0,
      .Format = texel_format(spec),
      .NumChannels = spec->lanes,
      .Flags = spec->kind == DESCRIPTOR_SURFACE ? CUDA_ARRAY3D_SURFACE_LDST : 0,
  };
  return CU(cuArray3DCreate, &object->array, &wanted);
}

static void describe_resource(const Object *object, CUDA_RESOURCE_DESC *resource) {
  const DescriptorSpec *spec = &object->spec;
  memset(resource, 0, sizeof *resource);
  if (object->array) {
    resource->resType = CU_RESOURCE_TYPE_ARRAY;
    resource->res.array.hArray = object->array;
  } else if (spec->rank == 1) {
    resource->resType = CU_RESOURCE_TYPE_LINEAR;
    resource->res.linear.devPtr = spec->address;
    resource->res.linear.format = texel_format(spec);
    resource->res.linear.numChannels = spec->lanes;
    resource->res.linear.sizeInBytes = spec_row_bytes(spec);
  } else {
    resource->resType = CU_RESOURCE_TYPE_PITCH2D;
    resource->res.pitch2D.devPtr = spec->address;
    resource->res.pitch2D.format = texel_format(spec);
    resource->res.pitch2D.numChannels = spec->lanes;
    resource->res.pitch2D.width = spec->sizes[0];
    resource->res.pitch2D.height = spec->sizes[1];
    resource->res.pitch2D.pitchInBytes = spec_row_bytes(spec);
  }
}

static CUDA_TEXTURE_DESC describe_sampling(const DescriptorSpec *spec) {
  static const CUaddress_mode modes[] = {[ADDRESS_CLAMP] = CU_TR_ADDRESS_MODE_CLAMP,
                                         [ADDRESS_BORDER] = CU_TR_ADDRESS_MODE_BORDER,
                                         [ADDRESS_WRAP] = CU_TR_ADDRESS_MODE_WRAP,
                                         [ADDRESS_MIRROR] = CU_TR_ADDRESS_MODE_MIRROR};
  const Sampling *sampling = &spec->sampling;
  CUaddress_mode mode = modes[sampling->address];
  CUDA_TEXTURE_DESC texture = {.addressMode = {mode, mode, mode}};
  texture.filterMode = sampling->interpolates ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT;
  bool is_integer = spec->number == TYPE_SIGNED || spec->number == TYPE_UNSIGNED;
  if (is_integer && !sampling->reads_floats) texture.flags |= CU_TRSF_READ_AS_INTEGER;
  if (sampling->is_normalized) texture.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  return texture;
}

static bool make_object(Object *object) {
  CUDA_RESOURCE_DESC resource;
  if (object->spec.has_array && !make_array(object)) return false;
  describe_resource(object, &resource);
  if (object->spec.kind == DESCRIPTOR_SURFACE) return CU(cuSurfObjectCreate, &object->surface, &resource);
  CUDA_TEXTURE_DESC sampling = describe_sampling(&object->spec);
  return CU(cuTexObjectCreate, &object->texture, &resource, &sampling, NULL);
}

static bool drop_object(Object *object) {
  bool ok = !object->texture || CU(cuTexObjectDestroy, object->texture);
  if (object->surface) ok = AND_CLEAN_UP(ok, CU(cuSurfObjectDestroy, object->surface));
  if (object->array) ok = AND_CLEAN_UP(ok, CU(cuArrayDestroy, object->array));
  free(object);
  return ok;
}

bool descriptors_make(const DescriptorSpec *spec, MadeDescriptor *made) {
  *made = (MadeDescriptor){0};
  if (spec->kind == DESCRIPTOR_TENSOR_MAP) return encode_tensor_map(spec, made->argument);
  Object *object = must(calloc(1, sizeof *object));
  object->spec = *spec;
  if (!make_object(object)) return AND_CLEAN_UP(false, drop_object(object));
  made->handle = (uintptr_t)object;
  memcpy(made->argument, spec->kind == DESCRIPTOR_SURFACE ? &object->surface : &object->texture,
         sizeof(CUtexObject));
  return true;
}

Handle descriptors_adopt(CUarray array, CUtexObject texture) {
  Object *object = must(malloc(sizeof *object));
  *object = (Object){.array = array, .texture = texture};
  return (uintptr_t)object;
}

bool descriptors_drop(Handle descriptor) { return drop_object((Object *)(uintptr_t)descriptor); }

bool descriptors_copy_array(const Copy *copy, CUstream stream) {
  const Object *object = (const Object *)(uintptr_t)copy->array;
  const DescriptorSpec *spec = &object->spec;
  CUDA_MEMCPY3D whole = {
      .WidthInBytes = spec_row_bytes(spec), .Height = spec->sizes[1], .Depth = spec->sizes[2]};
  if (copy->from) {
    whole.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    whole.srcDevice = copy->from;
    whole.srcPitch = whole.WidthInBytes;
    whole.srcHeight = whole.Height;
    whole.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    whole.dstArray = object->array;
  } else {
    whole.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    whole.srcArray = object->array;
    whole.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    whole.dstDevice = copy->to;
    whole.dstPitch = whole.WidthInBytes;
    whole.dstHeight = whole.Height;
  }
  return CU(cuMemcpy3DAsync, &whole, stream);
}
