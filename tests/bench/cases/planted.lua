-- Kernels with one cause of slowness each. causes.lua describes the form.
local given = require "cases.given"
local floats, each_of = given.floats, given.each_of

local function square(n, shape)
  return function(kernel)
    local x, y = floats(n * n), gpu.zeros("float", n * n)
    return function() kernel(shape)(n, x, y) end
  end
end

return {
  {
    name = "matrix walked by columns",
    cause = "uncoalesced",
    source = [[
__global__ void brighten(int n, const float *x, float *y) {
  int across = blockIdx.x * 32 + threadIdx.x, down = blockIdx.y * 8 + threadIdx.y;
  float value = x[MENDED ? down * n + across : across * n + down]; // planted
  y[down * n + across] = 2 * value;
}]],
    work = square(4096, { grid = { 128, 512 }, block = { 32, 8 } }),
  },
  {
    name = "one field of a struct",
    cause = "uncoalesced",
    source = [[
__global__ void masses(int n, const float *particles, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float mass = particles[MENDED ? i : 8 * i]; // planted
  y[i] = 9.81f * mass;
}]],
    work = each_of(1 << 23, 1 << 26),
  },
  {
    name = "transpose with strided stores",
    cause = "uncoalesced",
    source = [[
__global__ void transpose(int n, const float *x, float *y) {
  __shared__ float tile[32][33];
  int left = blockIdx.x * 32, top = blockIdx.y * 32, lane = threadIdx.x;
  for (int row = threadIdx.y; row < 32; row += 8) tile[row][lane] = x[(top + row) * n + left + lane];
  __syncthreads();
  for (int row = threadIdx.y; row < 32; row += 8)
    if (MENDED) y[(left + row) * n + top + lane] = tile[lane][row];
    else y[(left + lane) * n + top + row] = tile[row][lane]; // planted
}]],
    work = square(4096, { grid = { 128, 128 }, block = { 32, 8 } }),
  },
  {
    name = "tile without padding",
    cause = "bank_conflicts",
    source = [[
__global__ void transpose(int n, const float *x, float *y) {
  __shared__ float tile[32][32 + MENDED];
  int left = blockIdx.x * 32, top = blockIdx.y * 32, lane = threadIdx.x;
  for (int row = threadIdx.y; row < 32; row += 8) tile[row][lane] = x[(top + row) * n + left + lane];
  __syncthreads();
  for (int row = threadIdx.y; row < 32; row += 8)
    y[(left + row) * n + top + lane] = tile[lane][row]; // planted
}]],
    work = square(4096, { grid = { 128, 128 }, block = { 32, 8 } }),
  },
  {
    name = "scratch row for each thread",
    cause = "bank_conflicts",
    source = [[
__global__ void smooth(int n, const float *x, float *y) {
  __shared__ float scratch[256 * (8 + MENDED)];
  volatile float *own = scratch + threadIdx.x * (8 + MENDED);
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = x[i], sum = 0;
  for (int k = 0; k < 8; k++) own[k] = value * k;
  for (int k = 0; k < 128; k++)
    sum = 0.5f * sum + own[k % 8]; // planted
  y[i] = sum;
}]],
    work = each_of(1 << 21),
  },
  {
    name = "odd and even lanes",
    cause = "divergence",
    source = [[
__global__ void two_ways(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = x[i];
  if ((MENDED ? i / 32 : i) % 2) { // planted
    for (int k = 0; k < 200; k++) v = v * v * 0.5f + 0.1f;
  } else {
    for (int k = 0; k < 200; k++) v = (v + 0.3f) * (0.7f - v);
  }
  y[i] = v;
}]],
    work = each_of(1 << 22),
  },
  {
    name = "loops of unequal length",
    cause = "divergence",
    source = [[
__global__ void iterate(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int steps = (MENDED ? blockIdx.x : i) % 16 ? 20 : 1000;
  float v = x[i];
  for (int k = 0; k < steps; k++) v = 3.7f * v * (1 - v); // planted
  y[i] = v;
}]],
    work = each_of(1 << 22),
  },
  {
    name = "double literals",
    cause = "fp64",
    source = [[
__global__ void decay(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = x[i];
  for (int k = 0; k < 64; k++) {
    if (MENDED) v = v * 0.99f + 0.01f;
    else v = v * 0.99 + 0.01; // planted
  }
  y[i] = v;
}]],
    work = each_of(1 << 22),
  },
  {
    name = "pow of doubles",
    cause = "fp64",
    source = [[
__global__ void gamma_curve(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = x[i] + 0.5f;
  if (MENDED) v = powf(v, 2.2f);
  else v = pow((double)v, 2.2); // planted
  y[i] = v;
}]],
    work = each_of(1 << 24),
  },
  {
    name = "array indexed at run time",
    cause = "local_memory",
    source = [[
__global__ void window(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float recent[32], v = x[i];
  for (int k = 0; k < 32; k++) recent[k] = v + k;
  for (int pass = 0; pass < 8; pass++)
#pragma unroll (MENDED ? 32 : 1)
    for (int k = 0; k < 32; k++) v = recent[k] = 0.5f * (recent[k] + v); // planted
  y[i] = v;
}]],
    work = each_of(1 << 21),
  },
  {
    name = "spills under launch bounds",
    cause = "local_memory",
    source = [[
__global__ void __launch_bounds__(256, MENDED ? 2 : 8) mix(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float state[64], sum = 0;
#pragma unroll
  for (int k = 0; k < 64; k++) state[k] = x[i] * k;
#pragma unroll 1
  for (int pass = 0; pass < 32; pass++)
#pragma unroll
    for (int k = 0; k < 64; k++) state[k] = state[k] * 0.5f + state[(k + 17) % 64]; // planted
#pragma unroll
  for (int k = 0; k < 64; k++) sum += state[k];
  y[i] = sum;
}]],
    work = each_of(1 << 20),
  },
  {
    name = "one sum for all threads",
    cause = "atomics",
    source = [[
__global__ void total(int n, const float *x, float *y) {
  float v = x[blockIdx.x * blockDim.x + threadIdx.x];
  if (MENDED)
    for (int reach = 16; reach; reach /= 2) v += __shfl_down_sync(~0u, v, reach);
  if (!MENDED || threadIdx.x % 32 == 0)
    atomicAdd(y, v); // planted
}]],
    work = each_of(1 << 20),
  },
  {
    name = "float atomics in shared memory",
    cause = "atomics",
    source = [[
__global__ void block_sums(int n, const float *x, float *y) {
  __shared__ float sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  float v = x[blockIdx.x * blockDim.x + threadIdx.x];
  if (MENDED)
    for (int reach = 16; reach; reach /= 2) v += __shfl_down_sync(~0u, v, reach);
  if (!MENDED || threadIdx.x % 32 == 0)
    atomicAdd(&sum, v); // planted
  __syncthreads();
  if (threadIdx.x == 0) y[blockIdx.x] = sum;
}]],
    work = each_of(1 << 21),
  },
  {
    name = "a barrier in every step",
    cause = "barrier",
    source = [[
__global__ void relax(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = x[i];
  for (int k = 0; k < 256; k++) {
    v = 0.9f * v + 0.05f;
    if (!MENDED) __syncthreads(); // planted
  }
  y[i] = v;
}]],
    work = function(kernel)
      local x, y = floats(1 << 22), gpu.zeros("float", 1 << 22)
      return function() kernel { grid = #x // 1024, block = 1024 }(#x, x, y) end
    end,
  },
  {
    name = "warps that take turns",
    cause = "barrier",
    source = [[
__global__ void turns(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = x[i];
  for (int round = 0; round < 32; round++) {
    int steps = round == threadIdx.x / 32 ? 512 : 8;
    for (int k = 0; k < steps; k++) v = 3.7f * v * (1 - v);
    if (!MENDED) __syncthreads(); // planted
  }
  y[i] = v;
}]],
    work = function(kernel)
      local x, y = floats(1 << 21), gpu.zeros("float", 1 << 21)
      return function() kernel { grid = #x // 1024, block = 1024 }(#x, x, y) end
    end,
  },
  {
    name = "sixteen blocks",
    cause = "small_grid",
    source = [[
__global__ void scale(int n, const float *x, float *y) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] = 3 * x[i];
}]],
    work = function(kernel, mended)
      local x, y = floats(1 << 23), gpu.zeros("float", 1 << 23)
      return function() kernel { grid = mended and 4096 or 16, block = 256 }(#x, x, y) end -- planted
    end,
  },
  {
    name = "shared memory that crowds out blocks",
    cause = "occupancy",
    source = [[
__global__ void staged(int n, const float *x, float *y) {
  extern __shared__ float stage[];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  stage[threadIdx.x] = x[i];
  __syncwarp();
  y[i] = stage[threadIdx.x ^ 1];
}]],
    work = function(kernel, mended)
      local x, y, shared = floats(1 << 24), gpu.zeros("float", 1 << 24), mended and 1024 or 90000
      return function() kernel { grid = #x // 256, block = 256, shared = shared }(#x, x, y) end -- planted
    end,
  },
  {
    name = "blocks of one warp",
    cause = "occupancy",
    source = [[
__global__ void negate(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = -x[i];
}]],
    work = function(kernel, mended)
      local x, y, block = floats(1 << 24), gpu.zeros("float", 1 << 24), mended and 256 or 32
      return function() kernel { grid = #x // block, block = block }(#x, x, y) end -- planted
    end,
  },
  {
    name = "one block more than a wave",
    cause = "tail",
    source = [[
__global__ void __launch_bounds__(1024, 2) chains(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = x[i];
  for (int k = 0; k < n / gridDim.x; k++) v = 3.7f * v * (1 - v);
  y[i] = v;
}]],
    work = function(kernel, mended)
      local x, y, grid = floats(1 << 20), gpu.zeros("float", 1 << 20), 2 * gpu.device.sms + (mended and 0 or 4)
      return function() kernel { grid = grid, block = 1024 }(2000000, x, y) end -- planted
    end,
  },
  {
    name = "a launch for each row",
    cause = "launch",
    source = [[
__global__ void increment(int first, float *y) { y[first + blockIdx.x * blockDim.x + threadIdx.x] += 1; }]],
    work = function(kernel, mended)
      local y, launches = gpu.zeros("float", 1 << 18), mended and 1 or 64
      return function()
        for row = 0, launches - 1 do
          kernel { grid = #y // launches // 256, block = 256 }(row * #y // launches, y) -- planted
        end
      end
    end,
  },
}
