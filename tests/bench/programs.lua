-- What `culua profile` adds to a program's time and memory, and how it stands beside ncu.
local core = require "culua.core"
local harness = require "harness"

local SOURCE, PROGRAM = harness.folder .. "/launch_loop.cu", harness.scratch .. "/launch_loop"
local PROFILE = ("%s profile --format json --out %s/profile.json "):format(harness.culua, harness.scratch)
harness.command(
  ("%s -O2 -arch=%s %s -o %s"):format(core.toolkit_program "nvcc", core.first_architecture(), SOURCE, PROGRAM)
)

local function wall(command, rounds)
  return harness.median_of(rounds or 3, function() return (harness.command(command)) end)
end

local alone, profiled = wall(PROGRAM .. " 1 1 0"), wall(PROFILE .. PROGRAM .. " 1 1 0")
harness.report("added to a program of one launch", profiled - alone, "s", "0.3 s")
harness.command(PROFILE .. SOURCE .. " -- 1 1 0")
harness.report("the same from its cached .cu file", wall(PROFILE .. SOURCE .. " -- 1 1 0") - alone, "s", "0.3 s")

local has_ncu, ncu = pcall(wall, "ncu --clock-control none " .. PROGRAM .. " 1 1 0", 2)
harness.report("from command to report", profiled, "s", "half of ncu's", { { "ncu", has_ncu and ncu or nil } })

for _, loop in ipairs { { "empty", 0 }, { "5 µs", math.floor(5e-6 * gpu.device.clock) } } do
  local function seconds(prefix)
    return tonumber(select(2, harness.command(("%s%s 6000 15 %d"):format(prefix, PROGRAM, loop[2]))):match "%S+")
  end
  harness.report(("added to a loop of 6,000 %s kernels"):format(loop[1]), seconds(PROFILE) / seconds "" - 1, "%", "25%")
end

-- What the program grows by, the journal, and culua's own peak, as if all came at once.
local MILLION = harness.script(
  "million.lua",
  [[
local after = "; du -bc $CULUA_OBSERVER_FOLDER/journal-* | tail -n 1"
assert(require "culua.cli" { "profile", "--out", arg[2], "--", "sh", "-c", arg[1] .. " 1000000 1 0" .. after } == 0)
print(io.open("/proc/self/status"):read "a":match "VmHWM:%s*(%d+)")]]
)
local _, output = harness.command(("%s %s %s %s/million.txt"):format(harness.culua, MILLION, PROGRAM, harness.scratch))
local program_kb, journal, culua_kb = output:match "%S+ (%d+)\n(%d+)%s+total\n(%d+)"
local growth = 1024 * (program_kb - select(2, harness.command(PROGRAM .. " 1 1 0")):match " (%d+)")
harness.report("memory for a million launches", growth + journal + 1024 * culua_kb, "B", "200 MB")
harness.report("  of that, in the program", growth, "B")
harness.report("  in the temporary folder", tonumber(journal), "B")
