-- The CPU device against a plain C loop, on z = 2x + y over 2^24 floats.
local harness = require "harness"

local script = harness.script(
  "cpu.lua",
  [[
local n = 1 << 24
local k = gpu.kernel "__global__ void k(int n, const float *x, const float *y, float *z) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) z[i] = 2 * x[i] + y[i]; }"
local x, y, z = gpu.random("float", n), gpu.random("float", n), gpu.alloc("float", n)
print(gpu.bench(function() k { threads = n }(n, x, y, z) end, { mode = "warm", samples = 15 }).median)]]
)

local in_c = { { "plain C, one core", tonumber((select(2, harness.command(harness.floor_program .. " host")))) } }
for _, prefix in ipairs { "", "taskset -c 0 " } do
  local _, output = harness.command(prefix .. harness.culua .. " --device cpu " .. script)
  harness.report(
    "element-wise kernel on the CPU device, " .. (prefix == "" and "all cores" or "one core"),
    tonumber(output),
    "s",
    "3x C",
    in_c
  )
end
