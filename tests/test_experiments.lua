local T = require "support"
local test = T.test

test("clocks: every clock is read under every load, and the trace has every launch", function()
  local out = T.expect(0, T.root, "culua scripts/clocks.lua --set n=512 --set hogs=1 --axis iters=51 --axis grid=2").out
  T.contains(out, "results checked", "profiler_ms", "grew by more than half")
  for _, load in ipairs { "none", "cpu", "gpu" } do
    T.matches(out, "\n" .. load .. " +51 +2 [^\n]* 51")
  end
end)

test("phases: each phase has a time, and the copies and the grids are verified", function()
  local result = T.expect(0, T.root, "culua scripts/phases.lua --set n=50000 --axis grid=32,64")
  T.matches(result.out, "driver start.*context.*compile.*module load.*4 bytes.*later launch.*free.*pinned.*speed%-up")
  T.contains(result.err, "times as long")
end)

test("atomics: the folk test warns and faults, and the real counts are checked", function()
  local result =
    T.expect(0, T.root, "culua scripts/atomics.lua --set folk_iters=10 --axis iters=10 --axis threads=3,512")
  T.contains(result.err, "Cannot do atomic on local memory", "The folk test fails", "kernel 'folk'")
  T.contains(result.out, "aggregated", "separate lines", "lost", "verdict")
end)
