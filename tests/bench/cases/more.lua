-- Further kernels that the rules were written against, with a cause and without. causes.lua describes the form.
local given = require "cases.given"
local floats, each_of = given.floats, given.each_of

return {
  {
    name = "a row for each thread",
    cause = "uncoalesced",
    source = [[
__global__ void row_sums(int n, const float *x, float *y) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < 128; k++)
    sum += x[MENDED ? k * n + row : row * 128 + k]; // planted
  y[row] = sum;
}]],
    work = each_of(1 << 19, 1 << 26),
  },
  {
    name = "histogram in global memory",
    cause = "atomics",
    source = [[
__global__ void histogram(int n, const float *x, int *bins) {
  __shared__ int own[64];
  if (threadIdx.x < 64) own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd((MENDED ? own : bins) + int(x[i] * 63.9f), 1); // planted
  __syncthreads();
  if (MENDED && threadIdx.x < 64) atomicAdd(bins + threadIdx.x, own[threadIdx.x]);
}]],
    work = function(kernel)
      local x, bins = floats(1 << 22), gpu.zeros("int", 64)
      return function() kernel { grid = 8 * gpu.device.sms, block = 256 }(#x, x, bins) end
    end,
  },
  {
    name = "one small block for each SM",
    cause = "small_grid",
    source = [[
__global__ void roots(int n, const float *x, float *y) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] = sqrtf(x[i]);
}]],
    work = function(kernel, mended)
      local x, y = floats(1 << 23), gpu.zeros("float", 1 << 23)
      return function() kernel { grid = gpu.device.sms * (mended and 16 or 1), block = 128 }(#x, x, y) end -- planted
    end,
  },
  {
    name = "switch of four",
    cause = "divergence",
    source = [[
__global__ void four(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = x[i];
  for (int k = 0; k < 16; k++)
    switch ((MENDED ? i >> 5 : i) + k & 3) { // planted
    case 0: v = sinf(v) + 1; break;
    case 1: v = expf(-v); break;
    case 2: v = logf(v + 2); break;
    default: v = sqrtf(v + 1) / (v + 3);
    }
  y[i] = v;
}]],
    work = each_of(1 << 22),
  },
  {
    name = "random gather",
    cause = "uncoalesced",
    source = [[
__global__ void gather(int n, const float *x, float *y) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned j = MENDED ? i : i * 2654435761u % n;
  float v = x[j]; // planted
  y[i] = v + 1;
}]],
    work = each_of(1 << 23),
  },
  {
    name = "naive matmul swapped",
    cause = "uncoalesced",
    source = [[
__global__ void mm(int, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, r = MENDED ? i / 1024 : i % 1024, c = MENDED ? i % 1024 : i / 1024;
  float s = 0;
  for (int k = 0; k < 1024; k++) {
    float a = x[r * 1024 + k]; // planted
    float b = x[k * 1024 + c];
    s += a * b;
  }
  y[r * 1024 + c] = s;
}]],
    work = each_of(1 << 20),
  },
  {
    name = "sin of doubles",
    cause = "fp64",
    source = [[
__global__ void waves(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = x[i], s = 0;
  for (int k = 1; k < 16; k++) {
    float a = v * k;
    s += MENDED ? expf(-0.5f * a) : exp(-0.5 * a); // planted
  }
  y[i] = s;
}]],
    work = each_of(1 << 22),
  },
  {
    name = "private histogram",
    cause = "local_memory",
    source = [[
__global__ void mode(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int bins[16] = {};
  for (int k = 0; k < 32; k++) {
    int b = x[i + k * n] * 15.9f;
    if (MENDED) for (int j = 0; j < 16; j++) bins[j] += j == b;
    else bins[b]++; // planted
  }
  int top = 0;
  for (int j = 0; j < 16; j++) top = max(top, bins[j]);
  y[i] = top;
}]],
    work = each_of(1 << 20, 1 << 25),
  },
  {
    name = "one thread sums",
    cause = "barrier",
    source = [[
__global__ void norm(int n, const float *x, float *y) {
  __shared__ float s[256], total;
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = s[threadIdx.x] = x[i];
  __syncthreads();
  if (threadIdx.x < 32) {
    float t = 0;
    for (int k = 0; k < (MENDED ? 8 : 256); k++) t = 0.5f * t + sqrtf(s[k]);
    total = t;
  }
  __syncthreads(); // planted
  y[i] = v / total;
}]],
    work = each_of(1 << 23),
  },
  {
    name = "shared max",
    cause = "atomics",
    source = [[
__global__ void top(int n, const float *x, float *y) {
  __shared__ int bins[256];
  bins[threadIdx.x] = 0;
  __syncthreads();
  unsigned h = x[blockIdx.x * blockDim.x + threadIdx.x] * 1e9f;
  for (int k = 0; k < 64; k++) {
    h = h * 1664525 + 1013904223;
    atomicAdd(bins + (MENDED ? threadIdx.x : h >> 31), h >> 20); // planted
  }
  __syncthreads();
  y[blockIdx.x * blockDim.x + threadIdx.x] = bins[threadIdx.x];
}]],
    work = each_of(1 << 20),
  },
  {
    name = "append",
    cause = "atomics",
    source = [[
__global__ void keep(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = x[i];
  int at = atomicAdd((int *)y + (MENDED ? blockIdx.x % 1024 * 32 : 0), 1); // planted
  y[65536 + (MENDED ? i : at) % (n / 2)] = v;
}]],
    work = each_of(1 << 22),
  },
  {
    name = "many registers",
    cause = "occupancy",
    source = [[
__global__ void __launch_bounds__(256, MENDED ? 8 : 1) rare(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = x[i];
  if (v > 2) {
    float s[150];
#pragma unroll
    for (int k = 0; k < 150; k++) s[k] = x[k] * v;
#pragma unroll 1
    for (int p = 0; p < n; p++)
#pragma unroll
      for (int k = 0; k < 150; k++) s[k] += s[(k + 7) % 150];
#pragma unroll
    for (int k = 0; k < 150; k++) v += s[k];
  }
  y[i] = v;
}]],
    work = each_of(1 << 24),
  },
  {
    name = "one slow block",
    cause = "tail",
    source = [[
__global__ void slow(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = x[i];
  int steps = MENDED || blockIdx.x < gridDim.x - 4 ? 200 : 10000;
  for (int k = 0; k < steps; k++) v = 3.7f * v * (1 - v);
  y[i] = v;
}]],
    work = each_of(1 << 20),
  },
  {
    name = "float3 all used",
    source = [[
__global__ void len(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = x[3 * i] * x[3 * i + 1] + x[3 * i + 2];
}]],
    work = each_of(1 << 24, 3 << 24),
  },
  {
    name = "small copy",
    source = [[
__global__ void cp(int n, const float *x, float *y) { int i = blockIdx.x * blockDim.x + threadIdx.x; y[i] = x[i]; }]],
    work = each_of(1 << 20),
  },
}
