#!/usr/bin/env culua
-- y = a*x + y, repeated: how do the grid size and the number of launches change the time?

local saxpy = gpu.kernel [[
__global__ void saxpy(int n, float a, const float *x, float *y) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    y[i] = a * x[i] + y[i];
}]]

-- The same in one launch, a thread for each element, in double precision.
local reference = gpu.kernel [[
__global__ void reference(int n, int iters, double a, const float *x, const float *y, float *result) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) result[i] = iters * a * x[i] + y[i];
}]]

local n = gpu.param("n", 1 << 25, "elements")
local block = gpu.param("block", 256, "threads in a block")
local a = 0.5

gpu.sweep {
  name = ("saxpy on %d floats"):format(n),
  axes = { { iters = { 1, 10, 100 } }, { grid = { 32, 128, 512, 2048, 8192, 32768 } } },
  by = { "iters" },
  common = function(group)
    local x, y, want = gpu.random("float", n), gpu.random("float", n), gpu.alloc("float", n)
    reference { threads = n }(n, group.iters, a, x, y, want)
    return { x = x, y = y, want = want }
  end,
  run = function(p, d)
    local launch = saxpy { grid = p.grid, block = block }
    for _ = 1, p.iters do
      launch(n, a, d.x, d.y)
    end
  end,
  check = function(p, d) gpu.expect(d.y, d.want, { rtol = p.iters * 2 ^ -23 }) end,
  bytes = function(p) return 12 * n * p.iters end,
}
