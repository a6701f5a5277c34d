-- Moving data, and the buffer operations against the device's copy bandwidth.
local harness = require "harness"

local GIB = 1 << 30
local floor, cupy = harness.floor "copy", harness.peer("cupy", "copy")

local function rate(amount, work, rounds)
  return amount / harness.median_of(rounds or 5, function()
    collectgarbage()
    return gpu.time(work).wall -- which first lets the driver clear what was freed
  end)
end

do
  local device <close> = gpu.random("uint8_t", GIB)
  local host <close> = gpu.pinned("uint8_t", GIB)
  local text, path = device:bytes(), harness.scratch .. "/data.npy"
  device:save(path)
  harness.report(
    "1 GiB up from a string",
    rate(GIB, function() device:write(text) end),
    "B/s",
    "2.5x CuPy",
    { { "cupy", cupy[1] } }
  )
  harness.report(
    "1 GiB up from a cached .npy",
    rate(GIB, function() gpu.load(path) end),
    "B/s",
    "2.5x CuPy",
    { { "cupy, from an array", cupy[1] } }
  )
  harness.report(
    "1 GiB down into a new string",
    rate(GIB, function() device:bytes() end),
    "B/s",
    "CuPy",
    { { "cupy", cupy[2] } }
  )
  harness.report(
    "1 GiB up, pinned",
    rate(GIB, function() device:copy(host) end),
    "B/s",
    "C - 5%",
    { { "plain C", floor[1] } }
  )
  harness.report(
    "1 GiB down, pinned",
    rate(GIB, function() host:copy(device) end),
    "B/s",
    "C - 5%",
    { { "plain C", floor[2] } }
  )
  os.remove(path)
end

for _, case in ipairs {
  { "float", 10e9 // 4 },
  { "float", 3e8 },
  { "double", 3e8 },
  { "int", 3e8, ranges = { { min = 1, max = 6 } } },
  { "half", 1e9, ranges = { { min = -2, max = 3 } } },
  { "uint8_t", 2e9, ranges = { { min = 0, max = 15 }, { min = 1, max = 6 } } },
} do
  local element, count = case[1], case[2]
  local a <close> = gpu.random(element, count)
  local b <close> = gpu.alloc(element, count)
  local bytes, copying = #a:view "char", { { "device copy", floor[3] } }
  local function report(what, amount, work)
    harness.report(("%s, %.1f GB of %s"):format(what, bytes / 1e9, element), rate(amount, work), "B/s", "85%", copying)
  end
  report("fill", bytes, function() b:fill(3) end)
  report("sum", bytes, function() a:sum() end)
  b:copy(a)
  report("expect", 2 * bytes, function() gpu.expect(a, b) end)
  -- Without the driver's time to allocate, which is a sweep's case too.
  local _ <close> = require("culua.core").scope()
  report("random", bytes, function() gpu.random(element, count):free() end)
  for _, range in ipairs(case.ranges or {}) do
    local what = ("random from %d to %d"):format(range.min, range.max)
    report(what, bytes, function() gpu.random(element, count, range):free() end)
  end
end

local function resident_bytes()
  local _, text =
    harness.command [[for p in $PPID $(cat /proc/$PPID/task/*/children); do grep -s RssAnon /proc/$p/status; done; :]]
  local total = 0
  for kilobytes in text:gmatch "%d+" do
    total = total + 1024 * kilobytes
  end
  return total
end

do
  local empty, before = gpu.kernel(gpu.source "kernels.cu", { name = "empty" }) { grid = 1, block = 1 }, nil
  local _ <close> = gpu.alloc("float", 1) -- or the driver would map and unmap a page in each cycle
  for cycle = 1, 1.05e6 do
    local b <close> = gpu.alloc("float", 1000, { poison = false })
    empty(0, b, b, b)
    if cycle == 5e4 then before = resident_bytes() end
  end
  harness.report("growth over a million allocate, launch, free cycles", resident_bytes() - before, "B", "flat")
end

local floats = gpu.random("float", 1e7)
local list = floats:read()
harness.report("read, 10^7 floats", rate(#list, function() floats:read() end), "/s", "30 million/s")
harness.report("array, 10^7 floats", rate(#list, function() gpu.array("float", list) end), "/s", "30 million/s")
local one = gpu.zeros("float", 1)
local small = {
  { "read one element", function() return one[1] end },
  { "write one element", function() one[1] = 1 end },
  { "sum one element", function() one:sum() end },
  { "allocate and free one element", function() gpu.alloc("float", 1):free() end },
}
for _, case in ipairs(small) do
  harness.report(case[1], harness.median_of(200, function() return harness.wall(case[2]) end), "s")
end
