-- Kernels with nothing worth changing. causes.lua describes the form.
local floats = require("cases.given").floats

local function vendor(name, type, n)
  return function()
    local gemm = gpu.module(gpu.source "../../kernels/examples/cublas_gemm.cu", { flags = "-lcublas" }):host(name)
    local a, b, c = gpu.random(type, n * n), gpu.random(type, n * n), gpu.zeros("float", n * n)
    return function() gemm(n, a, b, c) end
  end
end

return {
  { name = "cuBLAS, single precision", work = vendor("float_gemm", "float", 4096) },
  { name = "cuBLAS, tensor cores", work = vendor("bf16_gemm", "bf16", 4096) },
  {
    name = "saxpy, 16 bytes at a time",
    source = [[
__global__ void saxpy(const float4 *x, float4 *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 a = x[i], b = y[i];
  y[i] = {2 * a.x + b.x, 2 * a.y + b.y, 2 * a.z + b.z, 2 * a.w + b.w};
}]],
    work = function(kernel)
      local x, y = gpu.zeros("float4", 1 << 24), gpu.zeros("float4", 1 << 24)
      return function() kernel { grid = #x // 256, block = 256 }(x, y) end
    end,
  },
  {
    name = "padded transpose",
    source = [[
__global__ void transpose(int n, const float *__restrict__ x, float *__restrict__ y) {
  __shared__ float tile[64][65];
  int left = blockIdx.x * 64, top = blockIdx.y * 64, lane = threadIdx.x;
  for (int k = 0; k < 64; k += 8) tile[threadIdx.y + k][lane] = x[(top + threadIdx.y + k) * n + left + lane];
  __syncthreads();
  for (int k = 0; k < 64; k += 8) y[(left + threadIdx.y + k) * n + top + lane] = tile[lane][threadIdx.y + k];
}]],
    work = function(kernel)
      local x, y = floats(1 << 26), gpu.zeros("float", 1 << 26)
      return function() kernel { grid = { 128, 128 }, block = { 64, 8 } }(8192, x, y) end
    end,
  },
  {
    name = "sum by shuffles",
    source = [[
__global__ void total(int n, const float4 *x, float *y) {
  __shared__ float sums[16];
  float v = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    float4 four = x[i];
    v += four.x + four.y + four.z + four.w;
  }
  for (int reach = 16; reach; reach /= 2) v += __shfl_down_sync(~0u, v, reach);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = v;
  __syncthreads();
  if (threadIdx.x) return;
  for (int warp = 1; warp < 16; warp++) v += sums[warp];
  atomicAdd(y, v);
}]],
    work = function(kernel)
      local x, y = gpu.zeros("float4", 1 << 24), gpu.zeros("float", 1)
      return function() kernel { grid = 4 * gpu.device.sms, block = 512 }(#x, x, y) end
    end,
  },
  {
    name = "softmax, a block for each row",
    source = [[
template <class Join> __device__ float across_block(float v, float *room, Join join) {
  for (int reach = 16; reach; reach /= 2) v = join(v, __shfl_xor_sync(~0u, v, reach));
  if (threadIdx.x % 32 == 0) room[threadIdx.x / 32] = v;
  __syncthreads();
  return join(join(room[0], room[1]), join(room[2], room[3]));
}
__global__ void softmax(const float4 *x, float4 *y) {
  __shared__ float room[2][4];
  int at = blockIdx.x * 256 + threadIdx.x;
  float4 fours[2] = {x[at], x[at + 128]};
  float *v = (float *)fours, top = v[0], sum = 0;
  for (int k = 1; k < 8; k++) top = fmaxf(top, v[k]);
  top = across_block(top, room[0], [](float a, float b) { return fmaxf(a, b); });
  for (int k = 0; k < 8; k++) sum += v[k] = __expf(v[k] - top);
  sum = 1 / across_block(sum, room[1], [](float a, float b) { return a + b; });
  for (int k = 0; k < 8; k++) v[k] *= sum;
  y[at] = fours[0], y[at + 128] = fours[1];
}]],
    work = function(kernel)
      local x, y = gpu.zeros("float4", 1 << 23), gpu.zeros("float4", 1 << 23)
      return function() kernel { grid = #x // 256, block = 128 }(x, y) end
    end,
  },
  {
    name = "bodies in tiles",
    source = [[
__global__ void pull(int n, const float *x, float *y) {
  __shared__ float4 tile[256];
  const float4 *bodies = (const float4 *)x;
  float4 own = bodies[blockIdx.x * 256 + threadIdx.x], force = {};
  for (int first = 0; first < n; first += 256) {
    tile[threadIdx.x] = bodies[first + threadIdx.x];
    __syncthreads();
#pragma unroll 32
    for (int k = 0; k < 256; k++) {
      float dx = tile[k].x - own.x, dy = tile[k].y - own.y, dz = tile[k].z - own.z;
      float near = rsqrtf(dx * dx + dy * dy + dz * dz + 1e-4f), scale = tile[k].w * near * near * near;
      force.x += dx * scale, force.y += dy * scale, force.z += dz * scale;
    }
    __syncthreads();
  }
  ((float4 *)y)[blockIdx.x * 256 + threadIdx.x] = force;
}]],
    work = function(kernel)
      local grid = 4 * gpu.device.sms
      local x, y = floats(grid * 1024), gpu.zeros("float", grid * 1024)
      return function() kernel { grid = grid, block = 256 }(8192, x, y) end
    end,
  },
  {
    name = "polynomial of doubles",
    source = [[
__global__ void horner(const double *x, double *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  double at = x[i], sum = 1;
#pragma unroll
  for (int k = 0; k < 512; k++) sum = sum * at + 0.25;
  y[i] = sum;
}]],
    work = function(kernel)
      local x, y = gpu.random("double", 1 << 23), gpu.zeros("double", 1 << 23)
      return function() kernel { grid = #x // 256, block = 256 }(x, y) end
    end,
  },
  {
    name = "histogram in shared memory",
    source = [[
__global__ void histogram(int n, const float *x, int *bins) {
  __shared__ int own[256];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n / 4; i += gridDim.x * blockDim.x) {
    float4 four = ((const float4 *)x)[i];
    for (int k = 0; k < 4; k++) atomicAdd(own + int((&four.x)[k] * 255.9f), 1);
  }
  __syncthreads();
  atomicAdd(bins + threadIdx.x, own[threadIdx.x]);
}]],
    work = function(kernel)
      local x, bins = floats(1 << 26), gpu.zeros("int", 256)
      return function() kernel { grid = 8 * gpu.device.sms, block = 256 }(#x, x, bins) end
    end,
  },
  {
    name = "five-point stencil",
    source = [[
__global__ void blur(int n, const float *__restrict__ x, float *__restrict__ y) {
  int column = blockIdx.x * blockDim.x + threadIdx.x, top = blockIdx.y * 8;
  int left = max(column - 1, 0), right = min(column + 1, n - 1);
#pragma unroll
  for (int row = top; row < top + 8; row++) {
    float beside = x[row * n + left] + x[row * n + right];
    float over = x[max(row - 1, 0) * n + column] + x[min(row + 1, n - 1) * n + column];
    y[row * n + column] = 0.2f * (x[row * n + column] + beside + over);
  }
}]],
    work = function(kernel)
      local x, y = floats(1 << 26), gpu.zeros("float", 1 << 26)
      return function() kernel { grid = { 32, 1024 }, block = 256 }(8192, x, y) end
    end,
  },
}
