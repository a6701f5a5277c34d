-- Code that was not written for culua, by gpu.bench and by the profiler's records of the same cold runs.
local harness = require "harness"

local vendors = gpu.module(gpu.source "vendors.cu")
local run_kept = vendors:host "run_kept"
local evict = gpu.kernel(gpu.source "kernels.cu", { name = "evict" }) { grid = 4096, block = 256 }
local other <close> = gpu.zeros("float", gpu.device.l2 // 2)

-- The sum of the durations of a run's kernels, and their span. Recording them widens the gaps between them.
local function profiled(work)
  local sums, spans, first = {}, {}, nil
  for _, record in ipairs(gpu.trace(function()
    for _ = 1, 31 do
      evict(#other // 4, other, other, other)
      work()
    end
  end)) do
    if record.name == "evict" then
      sums[#sums + 1], first = 0, nil
    else
      first = first or record.start
      sums[#sums], spans[#sums] = sums[#sums] + record.duration, record.start + record.duration - first
    end
  end
  return harness.median(sums), harness.median(spans)
end

local rows = {}

local function compare(what, work, keep_graph)
  local measurement = gpu.bench(work)
  local wall = harness.wall(function() gpu.bench(work) end)
  if measurement.graph then keep_graph() end
  local truth, span = profiled(measurement.graph and function() run_kept() end or work)
  local off = measurement.median - truth
  rows[#rows + 1] = {
    what = what,
    operations = measurement.operations,
    profiler = truth,
    span = span,
    culua = measurement.median,
    off = off * 1e6,
    met = math.abs(off) <= math.max(0.01 * truth, 0.5e-6) and "yes" or "NO",
    wall = wall * 1e3,
    flags = table.concat(measurement.flags, ", "),
  }
end

local function compare_host(what, name, ...)
  local call, keep, arguments = vendors:host(name), vendors:host("keep_" .. name), { ... }
  compare(what, function() call(table.unpack(arguments)) end, function() keep(table.unpack(arguments)) end)
end

for _, n in ipairs { 256, 1024, 4096 } do
  local a <close> = gpu.random("float", n * n)
  local b <close> = gpu.random("float", n * n)
  local c <close> = gpu.alloc("float", n * n)
  compare_host("cuBLAS GEMM, " .. n, "gemm", n, a, b, c)
end

for _, n in ipairs { 1 << 10, 1 << 20, 1 << 26 } do
  local x <close> = gpu.random("float", n)
  local total, room = gpu.alloc("float", 1), gpu.alloc("char", 1 << 20)
  compare_host("CUB reduction, " .. n, "reduce", n, x, total, room, #room)
end

local cubin = harness.scratch .. "/softmax.cubin"
local has_triton, _, printed = pcall(harness.command, ("python3 %s/triton_softmax.py %s"):format(harness.folder, cubin))
for _, count in ipairs(has_triton and { 64, 16384 } or {}) do
  local block, shared = printed:match "(%d+) (%d+)\n$"
  local softmax = gpu.kernel(gpu.binary(cubin), { signature = "const float *x, float *out" })
  local x <close> = gpu.random("float", { count, 1024 })
  local out <close> = gpu.alloc("float", #x)
  local launch = softmax { grid = count, block = tonumber(block), shared = tonumber(shared) }
  compare(("Triton softmax, %d rows"):format(count), function() launch(x, out) end)
end

gpu.table(rows, {
  "what",
  "operations",
  { "profiler", unit = "s" },
  { "span", unit = "s" },
  { "culua", unit = "s" },
  { "off", title = "off (µs)", format = "%+.2f" },
  { "met", title = "in target" },
  { "wall", title = "wall (ms)", format = "%.1f" },
  "flags",
})
