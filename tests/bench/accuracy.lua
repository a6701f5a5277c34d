-- gpu.bench against the profiler's durations, which another process takes; and what a measurement costs.
local harness = require "harness"

local CASES = {
  { "spin", 1, 32, 400 },
  { "spin", 1, 32, 4000 },
  { "spin", 132, 128, 40000 },
  { "spin", 1, 32, 180000 },
  { "spin", 1, 32, 2000000 },
  { "spin", 1, 32, 20000000 },
  { "chain", 528, 256, 300 },
  { "chain", 528, 256, 8000 },
  { "saxpy", 256, 256, 1 << 16 },
  { "saxpy", 4096, 256, 1 << 20 },
  { "saxpy", 4096, 256, 1 << 22 },
  { "saxpy", 8192, 256, 1 << 24 },
  { "saxpy", 65536, 256, 1 << 26 },
  { "in_place", 2048, 256, 1 << 20 },
  { "in_place", 4096, 256, 1 << 22 },
  { "in_place", 8192, 256, 1 << 24 },
  { "gather", 2048, 256, 3000000 },
}

local module, arguments = gpu.module(gpu.source "kernels.cu"), {}
for _, mode in ipairs { "cold", "warm" } do
  for _, case in ipairs(CASES) do
    arguments[#arguments + 1] = table.concat(case, " ") .. " " .. mode
  end
end
local profiled = harness.floor("profile", table.concat(arguments, " "))

local rows, walls, spreads = {}, {}, {}
for i, text in ipairs(arguments) do
  local name, grid, block, n = table.unpack(CASES[(i - 1) % #CASES + 1])
  local count = (name == "spin" or name == "chain") and grid * block or n
  local x <close> = gpu.random("float", count)
  local y <close> = gpu.random("float", count)
  local z <close> = gpu.random("float", count)
  local medians, mode = {}, text:match "%a+$"
  local wall = harness.median_of(7, function(round)
    return harness.wall(function()
      medians[round] =
        gpu.bench(function() module:kernel(name) { grid = grid, block = block }(n, x, y, z) end, { mode = mode }).median
    end)
  end)
  local median = harness.median(medians)
  local spread = math.max(math.max(table.unpack(medians)) - median, median - math.min(table.unpack(medians)))
  local allowed = math.max((name == "spin" or name == "chain") and 0.3e-6 or 0.6e-6, 0.01 * profiled[i])
  rows[i] = {
    kernel = name,
    n = n,
    mode = mode,
    profiler = profiled[i],
    culua = median,
    off = (median - profiled[i]) * 1e6,
    spread = spread * 1e6,
    wall = wall * 1e3,
    met = math.abs(median - profiled[i]) <= allowed and "yes" or "NO",
  }
  if median <= 100e-6 then
    walls[#walls + 1], spreads[#spreads + 1] = wall, spread <= math.max(0.01 * median, 0.1e-6) and 1 or 0
  end
end
gpu.table(rows, {
  "kernel",
  "n",
  "mode",
  { "profiler", unit = "s" },
  { "culua", unit = "s" },
  { "off", title = "off (µs)", format = "%+.2f" },
  { "met", title = "in target" },
  { "spread", title = "repeats within (µs)", format = "%.2f" },
  { "wall", title = "wall (ms)", format = "%.1f" },
})

do
  local from <close> = gpu.random("float", 1e8)
  local to <close> = gpu.alloc("float", 1e8)
  local function copy_time() return gpu.bench(function() to:copy(from) end).median end
  local before = copy_time()
  gpu.alloc("char", gpu.free_memory() // 4):free()
  harness.report("a copy, just after freeing a quarter of the memory", copy_time(), "s", "1%", { { "before", before } })
end

-- The peers time the second case, a spin of 2 µs, each in its own way.
local peers = { "triton.do_bench", "triton.do_bench_cudagraph", "cupy", "kernel_tuner", "nvbench" }
local errors, costs = {}, {}
for i, peer in ipairs(peers) do
  local result = harness.peer(peer, "time", arguments[2])
  local reference = profiled[peer == "triton.do_bench" and 2 or peer == "nvbench" and 2 or 2 + #CASES]
  errors[i], costs[i] = { peer, result[1] and math.abs(result[1] - reference) }, { peer, result[2] }
end
harness.report(
  "error on a 2 µs kernel, worse of cold and warm",
  math.max(math.abs(rows[2].off), math.abs(rows[2 + #CASES].off)) * 1e-6,
  "s",
  "0.3 µs",
  errors
)
harness.report("wall time to measure it", rows[2].wall * 1e-3, "s", "10 ms", costs)
harness.report("wall time, worst case of up to 100 µs", math.max(table.unpack(walls)), "s", "10 ms")
harness.report("such cases that repeat within 1% or 0.1 µs", require("culua.core").summarize(spreads).mean, "%", "all")
