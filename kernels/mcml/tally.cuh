// Tallies are integers, so that their sums do not depend on the order of adding.
#pragma once
#include "photon.cuh"

constexpr float WHOLE =
    0x1p23f; // adding this, rounded towards zero, leaves a float's whole part in its low bits
constexpr unsigned WHOLE_BITS = 0x4B000000;

// The bin of a position, or the last if it lies beyond.
template <int BINS> __device__ unsigned bin_of(float position, float per_bin) {
  return BINS == 1
             ? 0
             : min(__float_as_uint(__fmaf_rz(position, per_bin, WHOLE)), WHOLE_BITS + BINS - 1) - WHOLE_BITS;
}

// Rounds weight * units up or down at random, so that even amounts below one count add up right.
// `dither` is uniform in [1, 2).
__device__ inline unsigned to_counts(float weight, float units, float dither) {
  return __float_as_uint(__fadd_rz(fmaf(weight, units, dither), WHOLE - 1)) - WHOLE_BITS;
}

// NR rings of COLUMNS 64-bit counters, of which a corner is kept in shared memory, in 32 bits that carry
// over. The last ring takes all that falls outside, so it is stored first, where the corner covers it. COPIES
// of the corner keep the lanes of a warp from meeting on one counter.
template <int COLUMNS, int TILE_RINGS, int TILE_COLUMNS, int COPIES> struct Tally {
  static constexpr int tile_words = TILE_RINGS * TILE_COLUMNS * COPIES;
  unsigned *tile;
  u64 *all;

  static __device__ unsigned row_of(const Photon &p, float per_ring) {
    const unsigned ring =
        NR == 1
            ? 0
            : __float_as_uint(__fmaf_rz(sqrtf(fmaf(p.x, p.x, p.y * p.y)), per_ring, WHOLE + 1)) - WHOLE_BITS;
    return ring < NR ? ring : 0;
  }

  __device__ void add(unsigned row, unsigned column, unsigned counts) const {
    if ((TILE_RINGS < NR && row >= TILE_RINGS) || (TILE_COLUMNS < COLUMNS && column >= TILE_COLUMNS))
      atomicAdd(&all[row * COLUMNS + column], u64(counts));
    else if (atomicAdd(&tile[(row * TILE_COLUMNS + column) * COPIES + threadIdx.x % COPIES], counts) >
             ~counts)
      atomicAdd(&all[row * COLUMNS + column], 1ull << 32);
  }

  __device__ void clear() const {
    for (int i = threadIdx.x; i < tile_words; i += blockDim.x) tile[i] = 0;
  }

  __device__ void flush() const {
    for (int cell = threadIdx.x; cell < TILE_RINGS * TILE_COLUMNS; cell += blockDim.x) {
      u64 sum = 0;
      for (int copy = 0; copy < COPIES; copy++) sum += tile[cell * COPIES + (copy + cell) % COPIES];
      if (sum) atomicAdd(&all[cell / TILE_COLUMNS * COLUMNS + cell % TILE_COLUMNS], sum);
    }
  }
};
