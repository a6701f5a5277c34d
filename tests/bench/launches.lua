-- The cost of one launch in a loop of 6,000, the final sync included.
local harness = require "harness"

local LAUNCHES = 6000
local empty = gpu.kernel(gpu.source "kernels.cu", { name = "empty" })
local x, y, z = gpu.zeros("float", 32), gpu.zeros("float", 32), gpu.zeros("float", 32)

local plain = harness.plain_loop
local function per_launch(loop, step, count) return harness.per_step(loop, step, count or LAUNCHES) end

local function same() empty { grid = 1, block = 32 }(0, x, y, z) end
local function changing(i) empty { grid = 1, block = 32 }(i, x, y, z) end
local function swapping()
  same()
  x, z = z, x
end

local in_c = { "plain C", harness.floor "launch"[1] }
harness.report(
  "launch from a Lua loop",
  per_launch(plain, same),
  "s",
  "C + 5%",
  { in_c, { "cuda.core", harness.peer("cuda.core", "launch")[1] }, { "cupy", harness.peer("cupy", "launch")[1] } }
)
harness.report("in gpu.loop", per_launch(gpu.loop, same), "s", "1.3 µs", { in_c })
harness.report("in gpu.loop, two buffers swapped", per_launch(gpu.loop, swapping), "s", "1.3 µs", { in_c })
harness.report(
  "in gpu.loop, no step alike",
  per_launch(gpu.loop, changing),
  "s",
  "the Lua loop",
  { { "Lua loop", per_launch(plain, changing) } }
)
for _, count in ipairs { 10, 320, 1000 } do
  harness.report(
    ("in a gpu.loop of %d"):format(count),
    per_launch(gpu.loop, same, count),
    "s",
    "the Lua loop",
    { { "Lua loop", per_launch(plain, same, count) } }
  )
end
