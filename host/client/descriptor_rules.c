#include "host/client/descriptor_rules.h"

#include "host/client/control.h"

#include <inttypes.h>

#define REFUSE(...) fail(FAILURE_ERROR, __VA_ARGS__)

static const char *const size_names[] = {"width (last size)", "height", "depth"};

static bool take_shape(const Buffer *buffer, size_t most, DescriptorSpec *spec) {
  size_t rank = buffer_rank(buffer);
  if (!buffer->count) return REFUSE("the buffer is empty");
  if (rank > most)
    return REFUSE("the buffer has %zu dimensions, and the limit is %zu; use b:reshape", rank, most);
  spec->rank = rank;
  for (size_t i = 0; i < MOST_TENSOR_RANK; i++)
    spec->sizes[i] = i < rank ? buffer_sizes(buffer)[rank - 1 - i] : 1;
  return true;
}

static bool take_element(const Type *type, DescriptorSpec *spec) {
  const Type *scalar = type_scalar(type);
  if (!scalar) return false;
  spec->number = scalar->kind;
  spec->number_bytes = scalar->size;
  spec->lanes = type->size / scalar->size;
  return true;
}

static bool is_texel(const DescriptorSpec *spec) {
  if (spec->lanes != 1 && spec->lanes != 2 && spec->lanes != 4) return false;
  if (spec->number == TYPE_HALF) return true;
  bool is_plain = spec->number == TYPE_SIGNED || spec->number == TYPE_UNSIGNED || spec->number == TYPE_FLOAT;
  return is_plain && spec->number_bytes <= 4;
}

static bool take_texels(const Buffer *buffer, DescriptorSpec *spec) {
  if (!take_element(buffer->type, spec) || !is_texel(spec))
    return REFUSE(
        "an element must be 1, 2 or 4 floats, halves or integers of up to 32 bits, which %s is not; "
        "use b:view(type)",
        buffer->type->name);
  return take_shape(buffer, MOST_TEXTURE_RANK, spec);
}

static bool check_array(const int most[MOST_TEXTURE_RANK][MOST_TEXTURE_RANK], DescriptorSpec *spec) {
  spec->has_array = true;
  for (uint32_t i = 0; i < spec->rank && i < MOST_TEXTURE_RANK; i++) {
    int limit = most[spec->rank - 1][i];
    if (spec->sizes[i] > (uint64_t)limit)
      return fail(FAILURE_LIMIT,
                  "the %s is %" PRIu64 ", and in %u-D the device allows at most %d; use b:reshape or b:slice",
                  size_names[i], spec->sizes[i], spec->rank, limit);
  }
  return true;
}

static bool check_sampling(const DescriptorSpec *spec) {
  const Sampling *sampling = &spec->sampling;
  bool is_integer = spec->number == TYPE_SIGNED || spec->number == TYPE_UNSIGNED;
  if (sampling->address >= ADDRESS_WRAP && !sampling->is_normalized)
    return REFUSE("the address modes \"wrap\" and \"mirror\" need normalized = true");
  if (sampling->reads_floats && (!is_integer || spec->number_bytes > 2))
    return REFUSE("as_float is for integers of 8 or 16 bits; leave it out");
  if (sampling->interpolates && is_integer && !sampling->reads_floats)
    return REFUSE("filter = \"linear\" needs floats; use a buffer of them, or for integers of 8 or 16 bits "
                  "as_float = true");
  return true;
}

static bool check_start(const DescriptorSpec *spec, int alignment) {
  if (spec->address % alignment == 0) return true;
  return REFUSE("the data must start at a multiple of %d bytes, and it is %d past one; start the slice "
                "elsewhere, or copy it to a buffer of its own",
                alignment, (int)(spec->address % alignment));
}

static bool check_linear(const DescriptorLimits *limits, const DescriptorSpec *spec) {
  if (spec->sizes[0] > (uint64_t)limits->linear_width)
    return fail(FAILURE_LIMIT,
                "the buffer has %" PRIu64 " elements, and the device allows at most %d; use b:slice",
                spec->sizes[0], limits->linear_width);
  return check_start(spec, limits->alignment);
}

static bool can_be_pitched(const DescriptorLimits *limits, const DescriptorSpec *spec) {
  if (spec->rank != 2 || spec->address % limits->alignment) return false;
  uint64_t pitch = spec_row_bytes(spec);
  if (pitch % limits->pitch_alignment || pitch > (uint64_t)limits->pitch) return false;
  return spec->sizes[0] <= (uint64_t)limits->pitched_sizes[0] &&
         spec->sizes[1] <= (uint64_t)limits->pitched_sizes[1];
}

static bool specify_texture(const Buffer *buffer, const DescriptorLimits *limits, DescriptorSpec *spec) {
  if (!take_texels(buffer, spec) || !check_sampling(spec)) return false;
  if (spec->rank == 1 && !spec->sampling.is_given) return check_linear(limits, spec);
  return can_be_pitched(limits, spec) || check_array(limits->texture_sizes, spec);
}

enum { TENSOR_ALIGNMENT = 16, LONGEST_BOX = 256 };

static bool check_tensor(const DescriptorSpec *spec) {
  for (uint32_t i = 0; i < spec->rank; i++)
    if (spec->sizes[i] > UINT64_C(1) << 32)
      return fail(FAILURE_LIMIT, "a size is %" PRIu64 ", and the limit is 2^32; use b:reshape",
                  spec->sizes[i]);
  if (spec->rank > 1 && spec_row_bytes(spec) % TENSOR_ALIGNMENT)
    return REFUSE("a row must be a multiple of %d bytes, and it has %" PRIu64 "; pad the last size to %zu",
                  TENSOR_ALIGNMENT, spec_row_bytes(spec),
                  round_up(spec->sizes[0], TENSOR_ALIGNMENT / spec->number_bytes));
  return check_start(spec, TENSOR_ALIGNMENT);
}

static bool take_box(const WantedDescriptor *wanted, const DeviceInfo *info, DescriptorSpec *spec) {
  if (wanted->box_rank != spec->rank)
    return REFUSE("the box must have a size for each of the buffer's dimensions: it has %zu, and b.shape %u",
                  wanted->box_rank, spec->rank);
  uint64_t bytes = spec->number_bytes;
  for (uint32_t i = 0; i < spec->rank; i++) {
    size_t size = wanted->box[spec->rank - 1 - i];
    if (size > LONGEST_BOX)
      return fail(FAILURE_LIMIT, "a size of the box is %zu, and the limit is %d; copy it as several boxes",
                  size, LONGEST_BOX);
    spec->box[i] = size;
    bytes *= size;
  }
  if (bytes <= (uint64_t)info->max_shared) return true;
  return fail(FAILURE_LIMIT,
              "the box takes %" PRIu64 " bytes of shared memory, and the device allows %d; make it smaller",
              bytes, info->max_shared);
}

static bool check_box_row(size_t swizzle, const DescriptorSpec *spec) {
  uint32_t bytes = spec->box[0] * spec->number_bytes;
  if (swizzle && swizzle != 32 && swizzle != 64 && swizzle != 128)
    return REFUSE("swizzle must be 0, 32, 64 or 128, got %zu", swizzle);
  if (bytes % TENSOR_ALIGNMENT)
    return REFUSE(
        "a row of the box must be a multiple of %d bytes, and it has %u; make its last size a multiple of %u",
        TENSOR_ALIGNMENT, bytes, TENSOR_ALIGNMENT / spec->number_bytes);
  if (swizzle && bytes > swizzle)
    return REFUSE(
        "a row of the box must fit the swizzle's %zu bytes, and it has %u; make its last size at most %zu",
        swizzle, bytes, swizzle / spec->number_bytes);
  return true;
}

static bool specify_tensor_map(const Buffer *buffer, const WantedDescriptor *wanted, const DeviceInfo *info,
                               DescriptorSpec *spec) {
  if (!info->descriptors.has_tensor_maps)
    return fail(FAILURE_LIMIT, "it needs a GPU of sm_90 or later, and this is %s", info->arch);
  if (!take_element(buffer->type, spec) || spec->lanes != 1)
    return REFUSE("an element must be one number, which %s is not; use b:view(type)", buffer->type->name);
  if (!take_shape(buffer, MOST_TENSOR_RANK, spec) || !check_tensor(spec)) return false;
  spec->swizzle = wanted->swizzle;
  return take_box(wanted, info, spec) && check_box_row(wanted->swizzle, spec);
}

bool descriptor_specify(Buffer *buffer, const WantedDescriptor *wanted, DescriptorSpec *spec) {
  Device *device = buffer_device(buffer);
  const DeviceInfo *info = device_info(device);
  if (!info) return false;
  if (!info->descriptors.alignment) return REFUSE("it needs a GPU, and this is the CPU device");
  if (device->choice.sanitize)
    return REFUSE("--sanitize cannot check work that uses textures, surfaces or tensor maps; run without it");
  const Allocation *allocation = &buffer->root->allocation;
  if (allocation->is_pinned || allocation->variable)
    return REFUSE("the buffer is %s; copy it to one from gpu.alloc",
                  allocation->is_pinned ? "pinned" : "a module's variable");
  *spec = (DescriptorSpec){.kind = wanted->kind, .sampling = wanted->sampling};
  if (!buffer_address(buffer, &spec->address)) return false;
  if (wanted->kind == DESCRIPTOR_TENSOR_MAP) return specify_tensor_map(buffer, wanted, info, spec);
  if (wanted->kind == DESCRIPTOR_TEXTURE) return specify_texture(buffer, &info->descriptors, spec);
  return take_texels(buffer, spec) && check_array(info->descriptors.surface_sizes, spec);
}
