-- Kernels with one cause of slowness each, written after the rules and without reading them. causes.lua describes the
-- form.
local floats = require("cases.given").floats

local function threads_for(count, inputs, outputs, block)
  return function(kernel)
    local x, y = floats(inputs), gpu.zeros("float", outputs)
    return function() kernel { grid = count // (block or 256), block = block or 256 }(count, x, y) end -- launched
  end
end

return {
  {
    name = "a row for each thread",
    cause = "uncoalesced",
    source = [[
__global__ void norms(int rows, const float *x, float *y) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < 128; k++) {
    float value = x[MENDED ? k * rows + row : row * 128 + k]; // planted
    sum += value * value;
  }
  y[row] = sqrtf(sum);
}]],
    work = threads_for(1 << 18, 1 << 25, 1 << 18),
  },
  {
    name = "powers stored side by side",
    cause = "uncoalesced",
    source = [[
__global__ void powers(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float base = x[i], power = 1;
  for (int k = 0; k < 12; k++) {
    y[MENDED ? k * n + i : i * 12 + k] = power; // planted
    power *= base;
  }
}]],
    work = threads_for(1 << 21, 1 << 21, 12 << 21),
  },
  {
    name = "distances between tiles of points",
    cause = "bank_conflicts",
    source = [[
__global__ void distances(int n, const float *points, float *y) {
  __shared__ float mine[32][32], theirs[32][32 + MENDED];
  mine[threadIdx.y][threadIdx.x] = points[(blockIdx.y * 32 + threadIdx.y) * 32 + threadIdx.x];
  theirs[threadIdx.y][threadIdx.x] = points[(blockIdx.x * 32 + threadIdx.y) * 32 + threadIdx.x];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 32; k++) {
    float own = mine[threadIdx.y][k];
    float gap = own - theirs[threadIdx.x][k]; // planted
    sum += gap * gap;
  }
  y[(blockIdx.y * 32 + threadIdx.y) * n + blockIdx.x * 32 + threadIdx.x] = sum;
}]],
    work = function(kernel)
      local x, y = floats(2048 * 32), gpu.zeros("float", 2048 * 2048)
      return function() kernel { grid = { 64, 64 }, block = { 32, 32 } }(2048, x, y) end
    end,
  },
  {
    name = "a filter in bit-reversed order",
    cause = "bank_conflicts",
    source = [[
__device__ int place(int i) { return MENDED ? i + i / 32 : i; }
__global__ void reversed(int n, const float *x, float *y) {
  __shared__ float data[1056];
  int i = blockIdx.x * 1024 + threadIdx.x;
  data[place(threadIdx.x)] = x[i];
  __syncthreads();
  float sum = 0;
  for (int tap = 0; tap < 8; tap++) {
    int from = place(__brev(threadIdx.x ^ tap * 33) >> 22);
    sum += data[from] * (tap + 1); // planted
  }
  y[i] = sum;
}]],
    work = threads_for(1 << 22, 1 << 22, 1 << 22, 1024),
  },
  {
    name = "four materials in each warp",
    cause = "divergence",
    source = [[
__global__ void shade(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, material = (MENDED ? i / 32 : i) % 4;
  float v = x[i];
  switch (material) { // planted
  case 0: for (int k = 0; k < 24; k++) v = sinf(v) + 0.3f; break;
  case 1: for (int k = 0; k < 24; k++) v = logf(v + 2); break;
  case 2: for (int k = 0; k < 24; k++) v = expf(-v) + 0.1f; break;
  default: for (int k = 0; k < 24; k++) v = atanf(v) + 0.2f;
  }
  y[i] = v;
}]],
    work = threads_for(1 << 21, 1 << 21, 1 << 21),
  },
  {
    name = "a potential with a double softening",
    cause = "fp64",
    source = [[
#if MENDED
#define SOFTENING 1e-3f
#else
#define SOFTENING 1e-3
#endif
__global__ void potential(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float own = x[i], sum = 0;
  for (int j = 0; j < 128; j++) {
    float gap = x[j] - own;
    float inverse = rsqrt(gap * gap + SOFTENING); // planted
    sum += inverse;
  }
  y[i] = sum;
}]],
    work = threads_for(1 << 20, 1 << 20, 1 << 20),
  },
  {
    name = "a median by insertion",
    cause = "local_memory",
    source = [[
__global__ void median(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sorted[15];
#pragma unroll
  for (int k = 0; k < 15; k++) {
    float v = x[i + k];
    int j = k;
#if MENDED
#pragma unroll
    for (j = 0; j < k; j++) { float low = fminf(sorted[j], v); v = fmaxf(sorted[j], v), sorted[j] = low; }
#else
#pragma unroll 1
    for (; j > 0 && sorted[j - 1] > v; j--) sorted[j] = sorted[j - 1]; // planted
#endif
    sorted[j] = v;
  }
  y[i] = sorted[7];
}]],
    work = threads_for(1 << 22, (1 << 22) + 16, 1 << 22),
  },
  {
    name = "sixteen bins in global memory",
    cause = "atomics",
    source = [[
__global__ void bins(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int *counts = (int *)y + (MENDED ? blockIdx.x % 1024 * 32 : 0);
  int bin = min(int(x[i] * 16), 15);
  atomicAdd(&counts[bin], 1); // planted
}]],
    work = threads_for(1 << 22, 1 << 22, 1 << 15),
  },
  {
    name = "a block for each of 24 images",
    cause = "small_grid",
    source = [[
__global__ void gamma(int pixels, const float *x, float *y) {
  size_t image = size_t(blockIdx.y) * pixels;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < pixels; i += gridDim.x * blockDim.x)
    y[image + i] = powf(x[image + i], 2.2f);
}]],
    work = function(kernel, is_mended)
      local x, y = floats(24 << 18), gpu.zeros("float", 24 << 18)
      local shape = { grid = { is_mended and 64 or 1, 24 }, block = 1024 }
      return function() kernel(shape)(1 << 18, x, y) end -- launched
    end,
  },
  {
    name = "registers for a path never taken",
    cause = "occupancy",
    source = [[
__global__ void __launch_bounds__(256, MENDED ? 8 : 1) scale(int n, const float *x, float *y) { // planted
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = x[i];
  if (v < 0) {
    float state[160];
#pragma unroll
    for (int k = 0; k < 160; k++) state[k] = x[(i + k) % n];
    for (int round = 0; round < n; round++)
#pragma unroll
      for (int k = 0; k < 160; k++) v = state[k] = state[k] * v + 1;
  }
  y[i] = 3 * v;
}]],
    work = threads_for(1 << 24, 1 << 24, 1 << 24),
  },
}
