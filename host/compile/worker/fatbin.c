// NVIDIA does not document the format. These are the fields as nvcc 12 and 13 write them.
#include "host/compile/worker/fatbin.h"

#include "host/base/failure.h"
#include "host/base/generations.h"

#include <lz4.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <zstd.h>

static const uint32_t magic = 0xba55ed50;
enum { KIND_PTX = 1, KIND_CUBIN = 2 };
enum { PACKED_BY_LZ4 = 0x2000, PACKED_BY_ZSTD = 0x8000, FOR_ONE_ARCHITECTURE = 0x100000 };
enum { LARGEST_MEMBER = 256 << 20 };

typedef struct {
  uint32_t magic;
  uint16_t version, header_size;
  uint64_t size; // of the members
} FileHeader;

typedef struct {
  uint16_t kind, version;
  uint32_t header_size;
  uint64_t size; // of what follows the header, with padding
  uint32_t packed_size, unused[2], architecture, name_offset, name_size;
  uint64_t flags, reserved, unpacked_size;
} MemberHeader;

typedef struct {
  MemberHeader header;
  const char *data;
} FatMember;

static bool damaged(void) {
  return fail(FAILURE_COMPILE, "the fatbin is damaged or cut short; make or copy it again");
}

static bool begins_with_magic(const char *data, size_t size) {
  return size >= sizeof magic && memcmp(data, &magic, sizeof magic) == 0;
}

bool fatbin_is(const Bytes *file) { return begins_with_magic(file->data, file->size); }

// The higher the better; 0 if it cannot be used.
static int merit(const MemberHeader *header, int device) {
  enum { MACHINE_CODE = 1 << 16 };
  if (header->architecture > (uint32_t)device) return 0;
  int architecture = (int)header->architecture;
  bool is_specific = header->flags & FOR_ONE_ARCHITECTURE;
  if (is_specific && architecture != device) return 0;
  int nearness = 2 * architecture + is_specific;
  if (header->kind == KIND_CUBIN)
    return architecture_runs(device, architecture) ? MACHINE_CODE + nearness : 0;
  return header->kind == KIND_PTX ? nearness : 0;
}

static bool unpack(const FatMember *member, Bytes *into) {
  const MemberHeader *header = &member->header;
  if (!(header->flags & (PACKED_BY_LZ4 | PACKED_BY_ZSTD))) {
    bytes_append(into, member->data, header->size);
    return true;
  }
  size_t packed = header->packed_size, size = header->unpacked_size;
  if (packed > header->size || !size) return damaged();
  if (size > LARGEST_MEMBER)
    return fail(FAILURE_COMPILE, "the fatbin unpacks to more than the limit of 256 MiB");
  char *room = bytes_extend(into, size);
  size_t unpacked = header->flags & PACKED_BY_ZSTD
                        ? ZSTD_decompress(room, size, member->data, packed)
                        : (size_t)LZ4_decompress_safe(member->data, room, (int)packed, (int)size);
  return unpacked == size || damaged();
}

// Moves `at` past it.
static bool read_member(const char **at, const char *end, FatMember *member) {
  MemberHeader *header = &member->header;
  size_t left = end - *at;
  if (left < sizeof *header) return damaged();
  memcpy(header, *at, sizeof *header);
  if (header->header_size < sizeof *header || header->header_size > left) return damaged();
  if (header->size > left - header->header_size) return damaged();
  member->data = *at + header->header_size;
  *at = member->data + header->size;
  return true;
}

static bool find_members(const Bytes *file, const char **first, const char **end) {
  FileHeader header;
  if (file->size < sizeof header) return damaged();
  memcpy(&header, file->data, sizeof header);
  if (header.header_size > file->size || header.size > file->size - header.header_size) return damaged();
  *first = file->data + header.header_size;
  *end = *first + header.size;
  if (!begins_with_magic(*end, file->data + file->size - *end)) return true;
  return fail(FAILURE_COMPILE,
              "the file holds several fatbins; give one, or a cubin from `cuobjdump -xelf all`");
}

bool fatbin_choose(const Bytes *file, int architecture, Bytes *member) {
  const char *at, *end;
  char held[256] = "";
  FatMember best = {0}, next;
  if (!find_members(file, &at, &end)) return false;
  while (at < end) {
    if (!read_member(&at, end, &next)) return false;
    if (merit(&next.header, architecture) > merit(&best.header, architecture)) best = next;
    size_t length = strlen(held);
    snprintf(held + length, sizeof held - length, "%s %s_%u%s", length ? "," : "",
             next.header.kind == KIND_CUBIN ? "sm" : "compute", next.header.architecture,
             next.header.flags & FOR_ONE_ARCHITECTURE ? "a" : "");
  }
  if (best.data) return unpack(&best, member);
  return fail(FAILURE_COMPILE, "the fatbin has no code for sm_%d, only for%s; compile it for that too",
              architecture, *held ? held : " nothing");
}
