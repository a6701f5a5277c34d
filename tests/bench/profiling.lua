-- What a trace costs, and counters against Nsight Compute's.
local harness = require "harness"

local script = harness.script(
  "traced.lua",
  [[
local empty = gpu.kernel "__global__ void empty() {}" { grid = 1, block = 1 }
local function work() for _ = 1, 6000 do empty() end gpu.sync() end
work()
local function seconds(run) local start = gpu.now() run() return gpu.now() - start end
local plain = seconds(work)
for _ = 1, 2 do print(seconds(function() assert(#gpu.trace(work) == 6000) end) - plain) end]]
)
local first, later = select(2, harness.command(harness.culua .. " " .. script)):match "(%S+)%s+(%S+)"
harness.report("tracing 6,000 launches adds, the first time", tonumber(first), "s", "100 ms")
harness.report("and after that", tonumber(later), "s", "100 ms")

local empty = gpu.kernel "__global__ void empty() {}" { grid = 1, block = 1 }
local function launch() empty() end
local function launch_cost() return harness.per_step(harness.plain_loop, launch, 6000) end
local before = { { "before", launch_cost() } }
gpu.trace(launch)
harness.report("a launch, after a trace", launch_cost(), "s", "as before", before)
gpu.bench(launch, { counters = { "occupancy" } })
harness.report("and after counters", launch_cost(), "s", "as before", before)

for _, how in ipairs { "a plain loop", "gpu.loop" } do
  local loop = how == "gpu.loop" and gpu.loop or harness.plain_loop
  harness.report(
    "a trace of a million launches in " .. how .. ", all there",
    harness.wall(function()
      assert(#gpu.trace(function() loop(1e6, launch) end) == 1e6)
    end),
    "s"
  )
end

local METRICS = {
  "dram__bytes.sum",
  "lts__t_sector_hit_rate.pct",
  "sm__warps_active.avg.pct_of_peak_sustained_active",
  "smsp__inst_executed.sum",
}
local counted = harness.script(
  "counted.lua",
  ([[
local n, module = 1 << 26, gpu.module(gpu.source "%s")
local x, y, z = gpu.random("float", n), gpu.random("float", n), gpu.alloc("float", n)
for _, name in ipairs { "saxpy", "gather" } do
  local function work() module:kernel(name) { grid = 65536, block = 256 }(n, x, y, z) end
  local counters = #arg > 0 and gpu.bench(work, { counters = { table.unpack(arg) } }).counters or work()
  for _, metric in ipairs(arg) do print(name, metric, counters[metric]) end
end]]):format(harness.kernels)
)

local _, ours = harness.command(("%s %s %s"):format(harness.culua, counted, table.concat(METRICS, " ")))
local has_ncu, _, theirs = pcall(
  harness.command,
  ("ncu --clock-control none -k 'regex:saxpy|gather' --csv --print-units base --metrics %s %s %s"):format(
    table.concat(METRICS, ","),
    harness.culua,
    counted
  )
)
local rows = {}
for kernel, metric, value in ours:gmatch "(%S+)\t(%S+)\t(%S+)" do
  local text = has_ncu and theirs:match('"' .. kernel .. '"[^\n]*"' .. metric .. '","[^"]*","([%d,.]+)"')
  local ncu = text and tonumber((text:gsub(",", "")))
  rows[#rows + 1] = {
    kernel = kernel,
    metric = metric,
    culua = tonumber(value),
    ncu = ncu or "missing",
    off = ncu and 100 * (value / ncu - 1) or "",
  }
end
gpu.table(rows, { "kernel", "metric", "culua", "ncu", { "off", title = "off (%)" } })
