-- Capturing a launch that reaches 1 GB, half of which it changes; and opening that capture.
local core = require "culua.core"
local harness = require "harness"

local source = harness.script(
  "gigabyte.cu",
  [[
#include <chrono>
#include <cstdio>
__global__ void fill(float *x) { size_t i = blockIdx.x * 1024ull + threadIdx.x; x[i] = __sinf(i % 100003); }
__global__ void saxpy(const float *x, float *y) { size_t i = blockIdx.x * 1024ull + threadIdx.x; y[i] += 2 * x[i]; }
int main() {
  const size_t blocks = 122071;
  float *x, *y;
  for (float **each : {&x, &y}) {
    cudaMalloc(each, blocks * 1024 * sizeof(float));
    fill<<<blocks, 1024>>>(*each);
  }
  const auto start = std::chrono::steady_clock::now();
  saxpy<<<blocks, 1024>>>(x, y);
  cudaDeviceSynchronize();
  printf("held %f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}]]
)
local program, file = harness.scratch .. "/gigabyte", harness.scratch .. "/gigabyte.capture"
harness.command(("%s -arch=%s -o %s %s"):format(core.toolkit_program "nvcc", gpu.device.arch, program, source))

local function profile(options)
  return harness.command(("%s profile %s -- %s 2>&1"):format(harness.culua, options, program))
end

local held, added = {}, {}
for round = 1, 3 do
  os.remove(file)
  local seconds, output = profile("--capture saxpy --to " .. file)
  held[round], added[round] = tonumber(output:match "held (%S+)"), seconds - profile ""
end
harness.report("capturing 1 GB: the program is held", harness.median(held), "s", "2 s")
harness.report("the same: added to the command, with the verifying replay", harness.median(added), "s")
harness.report("opening and verifying it", harness.wall(function() gpu.capture(file):free() end), "s")
os.remove(file)
