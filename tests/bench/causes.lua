-- Whether gpu.explain's first finding is the cause that was planted, and whether tuned kernels get none.
--
-- Each file in cases/ that is named below, if it is there, returns a list of these:
--   name
--   cause   what the first finding must be. Without it there must be no finding.
--   source  of one kernel. With a cause it is compiled twice, with MENDED defined as 0 and as 1.
--   work    function(kernel, is_mended) that makes the data, and returns the function to explain.
-- The line that must be blamed has the word "planted" in a comment. For a cause in the launch that is a line of Lua,
-- which may say "launched" instead.
--
-- CULUA_BENCH_CASES=held_out chooses files. CULUA_BENCH_RECORD=FILE keeps the recordings, as the tests have them.
local bench = require "culua.gpu.bench"
local collect = require "culua.explain.collect"
local core = require "culua.core"
local explain = require "culua.explain"
local harness = require "harness"

local FILES = os.getenv "CULUA_BENCH_CASES" or "planted held_out tuned more"
local LEAST_GAIN = 1.3

local record <close> = os.getenv "CULUA_BENCH_RECORD" and assert(io.open(os.getenv "CULUA_BENCH_RECORD" or "", "w"))

local function work_of(case, is_mended)
  local defines = case.cause and { MENDED = is_mended and 1 or 0 }
  return case.work(case.source and gpu.kernel(case.source, { defines = defines }), is_mended)
end

local function is_right(case, first)
  if not case.cause or not first then return case.cause == first end
  local source = first.source or ""
  return first.cause == case.cause and (source:find "planted" or source:find "%-%- launched") ~= nil
end

local function try(case, file)
  local recording = collect.run(work_of(case, false), bench.method({}, bench.MODES))
  local e = explain.recording(recording)
  local first = e.findings[1]
  local gain = case.cause and e.time / gpu.bench(work_of(case, true)).median
  if record then
    record:write(
      core.encode { file = file, name = case.name, cause = case.cause, gain = gain, recording = recording },
      "\n"
    )
  end
  return {
    case = case.name,
    time = e.time,
    bound = e.bound,
    planted = case.cause or "",
    found = first and first.cause or "",
    line = first and first.line or "",
    gain = gain or "",
    estimate = first and first.cost and e.time / (e.time - first.cost) or "",
    right = not e.is_complete and "UNSEEN"
      or not is_right(case, first) and "NO"
      or gain and gain < LEAST_GAIN and "TOO SLIGHT"
      or "yes",
  }
end

for file in FILES:gmatch "%S+" do
  local rows, right = {}, 0
  for i, case in
    ipairs(core.realpath(("%s/cases/%s.lua"):format(harness.folder, file)) and require("cases." .. file) or {})
  do
    rows[i] = try(case, file)
    right = right + (rows[i].right == "yes" and 1 or 0)
    collectgarbage()
  end
  if #rows > 0 then
    gpu.table(
      rows,
      { "case", { "time", unit = "s" }, "bound", "planted", "found", "line", "gain", "estimate", "right" }
    )
    print(("%s: %d of %d right"):format(file, right, #rows))
  end
end
