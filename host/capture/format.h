// A capture file, as docs/captures.md describes it. Numbers are little-endian, and no record has padding.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CAPTURE_MAGIC "CULUACAP"
enum { CAPTURE_VERSION = 1, PIECE_BYTES = 1 << 20 };

// XXH3, 128 bits, the high half first.
typedef struct {
  uint64_t high, low;
} Checksum;

// A run of bytes in the file. With an offset of 0 they are all zeros, and not stored.
typedef struct {
  uint64_t offset, bytes;
  Checksum checksum;
} Extent;

typedef struct {
  char magic[8];
  uint64_t version;
  uint64_t file_bytes;
  Extent launch; // a SavedLaunch
} CaptureHeader;

// What the program had, and the file does not.
enum { LACKS_SURFACES = 1, LACKS_TEXTURES = 2 };

typedef struct {
  uint32_t grid[3], block[3], cluster[3]; // no cluster is all zeros
  uint32_t shared, cooperative, programmatic;
  int32_t carveout; // percent, or -1
  uint32_t cluster_policy;
  uint32_t lacks;
  uint32_t hints;                   // a bit for each CUlaunchAttributeID that was set and is not replayed
  uint64_t stack_limit, heap_limit; // or 0 if the program set none
  Extent symbol, device, cubin;
  Extent parameters; // a uint32_t size for each
  Extent arguments;  // one after the other
  Extent names;      // of variables, each ending with NUL
  Extent ranges, pieces, textures;
} SavedLaunch;

typedef enum {
  RANGE_DEVICE,
  RANGE_PINNED,
  RANGE_VARIABLE, // of the kernel's module, which a replay loads wherever it will
  RANGE_TWINNED,  // a variable that stays unchanged and whose address is stored, so a copy lies there too
  RANGE_KINDS
} RangeKind;

// Ranges are in order of address, and do not overlap.
typedef struct {
  uint64_t address, bytes;
  uint32_t kind;
  uint32_t name; // of a variable: its offset in the names
} SavedRange;

static inline bool range_is_variable(const SavedRange *range) { return range->kind >= RANGE_VARIABLE; }
static inline bool range_is_placed(const SavedRange *range) { return range->kind != RANGE_VARIABLE; }

// Each range in turn has one for every PIECE_BYTES of it. Where nothing changed, the two are the same.
typedef struct {
  Extent before, after;
} SavedPiece;

typedef enum { TEXTURE_LINEAR, TEXTURE_PITCHED, TEXTURE_ARRAY, TEXTURE_KINDS } TextureKind;

// Formats, modes and flags have the values of cuda.h.
typedef struct {
  uint64_t handle;
  uint32_t kind, format, channels, array_flags;
  uint64_t address, pitch; // of those that are no array
  uint64_t sizes[3];       // in texels, but in bytes if it is linear; 0 for a dimension that it lacks
  uint32_t address_modes[3], filter, flags, anisotropy;
  float border[4];
  Extent texels; // of an array
} SavedTexture;

_Static_assert(sizeof(CaptureHeader) == 56 && sizeof(SavedLaunch) == 368 && sizeof(SavedRange) == 24 &&
                   sizeof(SavedPiece) == 64 && sizeof(SavedTexture) == 136,
               "the records of version 1");

Checksum capture_checksum(const void *data, size_t bytes);

static inline bool checksums_agree(Checksum a, Checksum b) { return a.high == b.high && a.low == b.low; }
static inline uint64_t pieces_in(uint64_t bytes) { return bytes / PIECE_BYTES + (bytes % PIECE_BYTES != 0); }

static inline size_t piece_bytes(uint64_t range_bytes, uint64_t piece) {
  uint64_t rest = range_bytes - piece * PIECE_BYTES;
  return rest < PIECE_BYTES ? rest : PIECE_BYTES;
}

// 0 for a format that is not plain numbers, or an absurd size.
uint64_t texture_array_bytes(const SavedTexture *texture);
// A copy between all of an array and packed rows, with neither end set.
struct CUDA_MEMCPY3D_st texture_copy_of_whole(const SavedTexture *texture);
