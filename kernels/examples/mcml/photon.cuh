// The physics of one photon packet. Its path depends on its number and the seed alone.
#pragma once

typedef unsigned long long u64;

struct __align__(16) Layer {
  float top, bottom;
  float path_scale,
      path_least; // a step is path_least + path_scale * log2(uniform); a clear layer's is endless
  float absorbed; // mua / (mua + mus)
  float counts;   // the same in the tally's units
  float g, half_g;
  float ratio_up, ratio_down; // this layer's refractive index over its neighbour's
  float per_dr, per_dz;       // the same in all; here they reach registers with the rest
};

struct Photon {
  float x, y, z, ux, uy, uz, weight;
  int layer;
  u64 random;
};

constexpr float PI = 3.14159265358979f, ROULETTE_WEIGHT = 1e-4f, ROULETTE_CHANCE = 0.1f;

// Multiply-with-carry: one multiplication for 32 bits, and a period near 2^63.
__device__ inline unsigned next_bits(Photon &p) {
  constexpr unsigned MULTIPLIER = 4294883355;
#ifdef __GNUC__
  return p.random = u64(MULTIPLIER) * unsigned(p.random) + (p.random >> 32);
#else // The same, without the additions of zero that ptxas makes of it.
  unsigned low, high;
  asm("{ .reg .u32 t; mad.lo.cc.u32 t, %2, %4, %3; madc.hi.u32 %1, %2, %4, 0; mov.u32 %0, t; }"
      : "=r"(low), "=r"(high)
      : "r"(unsigned(p.random)), "r"(unsigned(p.random >> 32)), "n"(MULTIPLIER));
  return p.random = u64(high) << 32 | low;
#endif
}

// The top 23 bits as a float in [1, 2).
__device__ inline float one_to_two(unsigned bits) { return __uint_as_float((bits >> 9) + 0x3F800000); }

__device__ inline Photon launch_photon(u64 number, u64 key, int layer, float z, float weight) {
  u64 hash = key + number * 0x9E3779B97F4A7C15; // SplitMix64
  hash = (hash ^ hash >> 30) * 0xBF58476D1CE4E5B9;
  hash = (hash ^ hash >> 27) * 0x94D049BB133111EB;
  // A tilt too small to matter gives the first scattering a plane to turn in, and so needs no special case.
  return {0, 0, z, 1e-9f, 0, 1, weight, layer, ((hash ^ hash >> 31) >> 1) + 1};
}

// `v` is uniform in [-1, 1), and `azimuth` in [1, 2).
__device__ inline void scatter(Photon &p, const Layer &layer, float v, float azimuth) {
  // Henyey-Greenstein, in a form that holds for every g between -1 and 1, 0 included.
  const float q = __fdividef(v + layer.g, fmaf(v, layer.g, 1));
  const float cosine = fmaf(layer.half_g, fmaf(-q, q, 1), q), sine_squared = fabsf(fmaf(-cosine, cosine, 1));
  const float across_squared = fmaf(p.ux, p.ux, p.uy * p.uy);
  const float ratio = sine_squared * rsqrtf(fmaf(sine_squared, across_squared, 1e-36f));
  const float along = ratio * __cosf(2 * PI * azimuth), aside = ratio * __sinf(2 * PI * azimuth);
  const float keep = fmaf(along, p.uz, cosine), ux = p.ux;
  p.ux = fmaf(keep, ux, -aside * p.uy);
  p.uy = fmaf(keep, p.uy, aside * ux);
  p.uz = fmaf(cosine, p.uz, -along * across_squared);
}

// Moves to the boundary ahead, and is reflected or refracted there. Returns whether it has changed layer.
// The rest of the step is dropped, which is exact, since steps are exponential.
__device__ inline bool meet_boundary(Photon &p, const Layer &layer) {
  const float ratio = p.uz > 0 ? layer.ratio_down : layer.ratio_up;
  const float z = p.uz > 0 ? layer.bottom : layer.top, step = __fdividef(z - p.z, p.uz);
  p.x = fmaf(step, p.ux, p.x), p.y = fmaf(step, p.uy, p.y), p.z = z;
  const float in = fabsf(p.uz), scaled = ratio * in;
  const float out = sqrtf(fmaxf(fmaf(scaled, scaled, fmaf(-ratio, ratio, 1)), 0)); // 0 in total reflection
  // Fresnel's two amplitudes, over one denominator.
  const float s_sum = scaled + out, p_sum = fmaf(ratio, out, in), both = s_sum * p_sum;
  const float s = (scaled - out) * p_sum, t = fmaf(-ratio, out, in) * s_sum;
  if (out == 0 || (one_to_two(next_bits(p)) - 1) * 2 * both * both < fmaf(s, s, t * t)) {
    p.uz = -p.uz;
    return false;
  }
  p.layer += p.uz > 0 ? 1 : -1;
  p.ux *= ratio, p.uy *= ratio, p.uz = copysignf(out, p.uz);
  return true;
}

__device__ inline void play_roulette(Photon &p) {
  p.weight = one_to_two(next_bits(p)) < 1 + ROULETTE_CHANCE ? p.weight * (1 / ROULETTE_CHANCE) : 0;
}
