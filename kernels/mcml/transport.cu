// Monte Carlo transport of light through plane layers. scripts/mcml/simulation.lua defines the sizes:
// LAYERS; NR, NZ and NA bins; and the tiles in shared memory, ABSORBED_TILE and ESCAPED_TILE (rings, columns,
// copies).
#include "tally.cuh"

__constant__ Layer layers[LAYERS];

// What a block has done, and each thread's photon, last from one launch to the next.
struct Run {
  u64 photons, key;
  long long ticks; // for one launch
  int first_layer;
  float first_weight, per_dr, per_dz;
  Photon *in_flight;
  u64 *taken;
  u64 *absorbed, *escaped; // [ring][depth]; and [ring][angle], reflected then transmitted
  u64 *totals;
};

enum Total { FINISHED, REFLECTED_SQUARES, TRANSMITTED_SQUARES };

constexpr float ESCAPE_UNITS = 1 << 22;
constexpr unsigned WARP = ~0u;
// Most steps cross no boundary, yet in most a lane of the warp meets one. So such lanes wait until they are
// many.
constexpr int MOST_WAITING = WAITING, MOST_STEPS = 64;

typedef Tally<NZ, ABSORBED_TILE> Absorbed;
typedef Tally<2 * NA, ESCAPED_TILE> Escaped;

enum Status { MOVING, AT_BOUNDARY, FADED, GONE };

template <bool SCORE_ABSORPTION>
__device__ Status take_step(Photon &p, const Layer &layer, const Run &run, Absorbed absorbed) {
  const unsigned first = next_bits(p.random), second = next_bits(p.random);
  const float step = fmaf(__log2f(2 - one_to_two(first)), layer.path_scale, layer.path_least),
              z = fmaf(step, p.uz, p.z);
  if (z < layer.top || z > layer.bottom) return AT_BOUNDARY;
  p.x = fmaf(step, p.ux, p.x), p.y = fmaf(step, p.uy, p.y), p.z = z;
  // The azimuth has the 16 low bits that the step and the polar angle leave.
  const float polar = one_to_two(second), azimuth = one_to_two(__byte_perm(first, second, 0x0400));
  if (SCORE_ABSORPTION)
    absorbed.add(Absorbed::row_of(p, run.per_dr), bin_of<NZ>(z, run.per_dz),
                 to_counts(p.weight, layer.counts, azimuth));
  p.weight = fmaf(-layer.absorbed, p.weight, p.weight);
  scatter(p, layer, polar, azimuth);
  return p.weight < ROULETTE_WEIGHT ? FADED : MOVING;
}

struct Totals {
  u64 reflected_squares, transmitted_squares;
  unsigned finished;
};

__device__ void escape(Photon &p, const Run &run, Escaped escaped, Totals &totals) {
  const unsigned counts = to_counts(p.weight, ESCAPE_UNITS, one_to_two(next_bits(p.random)));
  const unsigned angle = bin_of<NA>(acosf(fminf(fabsf(p.uz), 1)), 2 * NA / PI),
                 square = u64(counts) * counts / u64(ESCAPE_UNITS);
  escaped.add(Escaped::row_of(p, run.per_dr), p.layer < 0 ? angle : NA + angle, counts);
  totals.reflected_squares += p.layer < 0 ? square : 0;
  totals.transmitted_squares += p.layer < 0 ? 0 : square;
  p.weight = 0;
}

__device__ void add_across_warp(u64 *total, u64 value) {
  for (int offset = 16; offset; offset /= 2) value += __shfl_down_sync(WARP, value, offset);
  if (threadIdx.x % 32 == 0) atomicAdd(total, value);
}

template <bool SCORE_ABSORPTION>
__global__ void __launch_bounds__(1024) transport(const __grid_constant__ Run run) {
  extern __shared__ unsigned tiles[];
  __shared__ Layer near_layers[LAYERS]; // lanes in different layers would take turns at constant memory
  __shared__ unsigned taken_now;
  const Escaped escaped = {tiles, run.escaped};
  const Absorbed absorbed = {tiles + Escaped::tile_words, run.absorbed};
  // Block b has the photons b, b + gridDim.x, ...
  const u64 taken = run.taken[blockIdx.x], share = (run.photons + gridDim.x - 1 - blockIdx.x) / gridDim.x;
  const unsigned available = min(share - taken, 1ull << 31);
  const long long deadline = clock64() + run.ticks;
  for (int i = threadIdx.x; i < LAYERS; i += blockDim.x) near_layers[i] = layers[i];
  if (SCORE_ABSORPTION) absorbed.clear();
  escaped.clear();
  taken_now = 0;
  __syncthreads();

  Photon &saved = run.in_flight[blockIdx.x * blockDim.x + threadIdx.x], p = saved;
  Totals totals = {};
  Status status = p.weight > 0 ? MOVING : GONE;
  bool may_take = true;
  int alive;
  do {
    if (status == GONE && may_take) {
      const unsigned own = atomicAdd(&taken_now, 1);
      may_take = own < available;
      if (may_take) {
        p = launch_photon((taken + own) * gridDim.x + blockIdx.x, run.key, run.first_layer,
                          layers[run.first_layer].top, run.first_weight);
        status = MOVING;
      }
    }
    const Layer &near = near_layers[status == GONE ? 0 : p.layer], layer = near;
    alive = __popc(__ballot_sync(WARP, status == MOVING));
    const int too_few = alive * (32 - MOST_WAITING) / 32;
#pragma unroll 1
    for (int steps = 0; steps < MOST_STEPS; steps++) {
      if (status == MOVING) status = take_step<SCORE_ABSORPTION>(p, layer, run, absorbed);
      if (__popc(__ballot_sync(WARP, status == MOVING)) <= too_few) break;
    }
    if (status == AT_BOUNDARY && meet_boundary(p, layer, p.uz > 0 ? near.ratio_down : near.ratio_up) &&
        unsigned(p.layer) >= LAYERS)
      escape(p, run, escaped, totals);
    if (status == FADED) play_roulette(p);
    totals.finished += status != GONE && p.weight == 0;
    status = p.weight > 0 ? MOVING : GONE;
  } while (alive && !__any_sync(WARP, clock64() > deadline));

  saved = p;
  add_across_warp(&run.totals[FINISHED], totals.finished);
  add_across_warp(&run.totals[REFLECTED_SQUARES], totals.reflected_squares);
  add_across_warp(&run.totals[TRANSMITTED_SQUARES], totals.transmitted_squares);
  __syncthreads();
  if (threadIdx.x == 0) run.taken[blockIdx.x] = taken + min(taken_now, available);
  if (SCORE_ABSORPTION) absorbed.flush();
  escaped.flush();
}
