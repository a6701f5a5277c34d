-- Whole processes: the start, the reference sweep, and coming back from a fault.
local harness = require "harness"

local first_result = harness.script(
  "first.lua",
  [[
local out = gpu.alloc("int", 1)
gpu.kernel "__global__ void k(int *out) { *out = 42; }" { grid = 1, block = 1 }(out)
assert(out[1] == 42)]]
)
local ours, context = {}, {}
for round = 0, 7 do
  ours[round], context[round] =
    harness.command(harness.culua .. " " .. first_result), harness.command(harness.floor_program)
end
harness.peer("cupy", "first")
harness.report(
  "process start to first result and exit",
  harness.median(ours),
  "s",
  "C + 15%",
  { { "C, context only", harness.median(context) }, { "cupy", select(2, harness.peer("cupy", "first")) } }
)

local sweep = harness.median_of(
  3,
  function()
    return (harness.command(harness.empty_cache() .. harness.culua .. " " .. harness.folder .. "/reference_sweep.lua"))
  end
)
harness.report("reference sweep, verified, empty cache", sweep, "s", "1.0 s", {
  { "kernel_tuner, verified", harness.peer("kernel_tuner", "sweep", "verified")[1] },
  { "kernel_tuner, unverified", harness.peer("kernel_tuner", "sweep", "unverified")[1] },
})

local poke = gpu.kernel "__global__ void poke(int *p) { if (p) p[1ll << 40] = 1; }" { grid = 1, block = 1 }
harness.report(
  "from a fault to the next finished launch",
  harness.median_of(3, function()
    local victim = gpu.zeros("int", 1)
    return harness.wall(function()
      poke(victim)
      assert(not pcall(gpu.sync))
      poke(gpu.null)
    end)
  end),
  "s",
  "0.5 s"
)
