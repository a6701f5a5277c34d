// Monte Carlo transport of light through plane layers. scripts/mcml/transport.lua defines the sizes: LAYERS;
// NR, NZ and NA bins, and ABSORBED_RINGS; and the tiles in shared memory, ABSORBED_TILE and ESCAPED_TILE
// (rings, columns, copies).
#include "tally.cuh"

// What a block has done, and each thread's photon, last from one launch to the next.
struct Run {
  u64 photons, key;
  long long ticks; // for one launch
  int first_layer;
  float first_top, first_weight;
  const Layer *layers;
  Photon *in_flight;
  u64 *taken;
  u64 *absorbed, *escaped; // [ring][depth]; and [ring][angle], reflected then transmitted
  u64 *totals;
  // Runs that share `in_flight` can be queued ahead: one does nothing until the one before it has finished.
  const u64 *earlier_totals;
  u64 earlier_photons;
};

enum Total { FINISHED, REFLECTED_SQUARES, TRANSMITTED_SQUARES };

constexpr float ESCAPE_UNITS = 1 << 22;
constexpr unsigned WARP = ~0u;
constexpr int MOST_WAITING = 10, STEPS_PER_VOTE = 3;

typedef Tally<ABSORBED_RINGS, NZ, ABSORBED_TILE> Absorbed;
typedef Tally<NR, 2 * NA, ESCAPED_TILE> Escaped;

// A photon that is too light, or whose step would cross a boundary, stays just as it is, its generator
// included. Trying again changes nothing, so it does not matter how long it waits.
template <bool SCORE_ABSORPTION>
__device__ bool try_step(Photon &p, const Layer &layer, const Absorbed &absorbed) {
  Photon next = p;
  const unsigned first = next_bits(next);
  const float step = fmaf(__log2f(2 - one_to_two(first)), layer.path_scale, layer.path_least),
              z = fmaf(step, p.uz, p.z);
  const bool moves = z >= layer.top & z <= layer.bottom & p.weight >= ROULETTE_WEIGHT;
  if (moves) {
    p = next;
    p.x = fmaf(step, p.ux, p.x), p.y = fmaf(step, p.uy, p.y), p.z = z;
    // The azimuth has the 16 low bits that the step and the polar angle leave.
    const unsigned second = next_bits(p);
    const float polar = __uint_as_float((second >> 9) + 0x40000000) - 3,
                azimuth = one_to_two(__byte_perm(first, second, 0x0400));
    const unsigned counts = to_counts(p.weight, layer.counts, azimuth);
    p.weight = fmaf(-layer.absorbed, p.weight, p.weight);
    scatter(p, layer, polar, azimuth);
    if (SCORE_ABSORPTION) absorbed.add(p, layer.per_dr, raw_bin(z, layer.per_dz), counts);
  }
  return moves;
}

// Few steps meet a boundary, yet in most of a warp's one lane does. So such lanes wait, until they are many
// or have waited long. Returns whether this one is still moving.
template <bool SCORE_ABSORPTION>
__device__ bool walk(Photon &p, const Layer &layer, const Absorbed &absorbed, int lanes) {
  for (int too_few = lanes * (32 - MOST_WAITING) / 32;; too_few++) {
    bool moves;
#pragma unroll
    for (int i = 0; i < STEPS_PER_VOTE; i++) moves = try_step<SCORE_ABSORPTION>(p, layer, absorbed);
    if (__popc(__ballot_sync(WARP, moves)) <= too_few) return moves;
  }
}

struct Totals {
  u64 reflected_squares, transmitted_squares;
  unsigned finished;
};

__device__ void escape(Photon &p, const Layer &layer, const Escaped &escaped, Totals &totals) {
  const unsigned counts = to_counts(p.weight, ESCAPE_UNITS, one_to_two(next_bits(p)));
  const unsigned angle = min(raw_bin(acosf(fminf(fabsf(p.uz), 1)), 2 * NA / PI), WHOLE_BITS + NA - 1),
                 square = u64(counts) * counts / u64(ESCAPE_UNITS);
  escaped.add(p, layer.per_dr, p.layer < 0 ? angle : NA + angle, counts);
  totals.reflected_squares += p.layer < 0 ? square : 0;
  totals.transmitted_squares += p.layer < 0 ? 0 : square;
  p.weight = 0;
}

__device__ void add_across_warp(u64 *total, u64 value) {
  for (int offset = 16; offset; offset /= 2) value += __shfl_down_sync(WARP, value, offset);
  if (threadIdx.x % 32 == 0) atomicAdd(total, value);
}

#if __CUDA_ARCH__ < 700 // Pascal lacks it, and may copy the parameter
#undef __grid_constant__
#define __grid_constant__
#endif

template <bool SCORE_ABSORPTION>
__global__ void __launch_bounds__(1024, 1) transport(const __grid_constant__ Run run) {
  extern __shared__ unsigned tiles[];
  __shared__ Layer near_layers[LAYERS];
  __shared__ unsigned taken_now;
  // Read back from memory, the address stays in a register; otherwise the compiler rebuilds it at every step.
  __shared__ unsigned *volatile stashed;
  if (run.earlier_totals && run.earlier_totals[FINISHED] != run.earlier_photons) return;
  stashed = tiles;
  __syncthreads();
  unsigned *const tile = stashed;
  __builtin_assume(__isShared(tile));
  const Escaped escaped = {tile, run.escaped};
  const Absorbed absorbed = {tile + Escaped::tile_words, run.absorbed};
  // Block b has the photons b, b + gridDim.x, ...
  const u64 taken = run.taken[blockIdx.x], share = (run.photons + gridDim.x - 1 - blockIdx.x) / gridDim.x;
  const unsigned available = min(share - taken, 1ull << 31);
  const long long deadline = clock64() + run.ticks;
  for (int i = threadIdx.x; i < LAYERS; i += blockDim.x) near_layers[i] = run.layers[i];
  if (SCORE_ABSORPTION) absorbed.clear();
  escaped.clear();
  taken_now = 0;
  __syncthreads();

  Photon &saved = run.in_flight[blockIdx.x * blockDim.x + threadIdx.x], p = saved;
  Totals totals = {};
  bool may_take = true;
  int alive;
  do {
    if (p.weight == 0 && may_take) {
      const unsigned own = atomicAdd(&taken_now, 1);
      may_take = own < available;
      if (may_take)
        p = launch_photon((taken + own) * gridDim.x + blockIdx.x, run.key, run.first_layer, run.first_top,
                          run.first_weight);
    }
    alive = __popc(__ballot_sync(WARP, p.weight > 0));
    const Layer layer = near_layers[min(unsigned(p.layer), LAYERS - 1u)];
    const bool was_alive = p.weight > 0, moves = walk<SCORE_ABSORPTION>(p, layer, absorbed, alive);
    if (!moves && p.weight >= ROULETTE_WEIGHT) {
      next_bits(p); // the step that led here
      if (meet_boundary(p, layer) && unsigned(p.layer) >= LAYERS) escape(p, layer, escaped, totals);
    }
    if (was_alive && p.weight < ROULETTE_WEIGHT) {
      play_roulette(p);
      totals.finished += p.weight == 0;
    }
  } while (__all_sync(WARP, alive && clock64() < deadline));

  saved = p;
  add_across_warp(&run.totals[FINISHED], totals.finished);
  add_across_warp(&run.totals[REFLECTED_SQUARES], totals.reflected_squares);
  add_across_warp(&run.totals[TRANSMITTED_SQUARES], totals.transmitted_squares);
  __syncthreads();
  if (threadIdx.x == 0) run.taken[blockIdx.x] = taken + min(taken_now, available);
  if (SCORE_ABSORPTION) absorbed.flush();
  escaped.flush();
}
