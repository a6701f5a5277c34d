-- The rules of gpu.explain, on measurements that tests/bench/causes.lua has recorded on a GPU.
local T = require "support"
local compare = require "culua.explain.compare"
local core = require "culua.core"
local explain = require "culua.explain"
local util = require "culua.util"

local function read_recordings()
  local file <close> = assert(io.open(T.root .. "/tests/fixtures/recordings.zip", "rb"))
  local zip <close> = assert(core.open_zip(file))
  local _, size = zip:next()
  local list = {}
  for line in assert(zip:read(size)):gmatch "[^\n]+" do
    list[#list + 1] = { name = line:match '"name":"([^"]*)"', line = line }
  end
  return list
end

local RECORDINGS = read_recordings()

local function case_of(name)
  return core.decode(util.find(RECORDINGS, function(each) return each.name == name end).line)
end

local function explained(name, change)
  local recording = case_of(name).recording
  if change then change(recording, recording.kernels[1]) end
  return explain.recording(recording)
end

local function causes(e)
  return util.map(e.findings, function(finding) return finding.cause end)
end

for _, each in ipairs(RECORDINGS) do
  T.test(each.name, function()
    local case = case_of(each.name)
    local e = explain.recording(case.recording)
    if not case.cause then return T.equal(causes(e), {}) end
    local first = assert(e.findings[1], tostring(e))
    T.equal(first.cause, case.cause)
    T.luaunit.assertNotNil(first.source:find "planted" or first.source:find "launched", first.source)
    T.near(first.cost / e.time, 1 - 1 / case.gain, 0.4)
  end)
end

T.test("a finding shows its line, the evidence and one thing to try", function()
  local e = explained "tile without padding"
  T.equal(e.bound, "shared")
  T.matches(tostring(e), "^transpose: [%d.]+ µs, bound by shared memory\n  of peak: shared memory %d+%%")
  T.contains(
    tostring(e),
    ("  --> tests/bench/cases/planted.lua:%d\n%d | y[(left"):format(e.findings[1].line, e.findings[1].line),
    "\n   = a warp's load takes 32 passes through shared memory where 1 would do\n   = try: pad"
  )
end)

T.test("each bound is told, and a kernel at its limit is told so", function()
  for name, bound in pairs {
    ["saxpy, 16 bytes at a time"] = "memory",
    ["transpose with strided stores"] = "cache",
    ["cuBLAS, tensor cores"] = "compute",
    ["sixteen blocks"] = "latency",
    ["a launch for each row"] = "launch",
  } do
    T.equal(explained(name).bound, bound)
  end
  T.contains(tostring(explained "polynomial of doubles"), "It is at its limit, double pipe.")
end)

T.test("a kernel that is bound by issuing is shown the lines that issue most", function()
  local listed = tostring(explained "bodies in tiles"):match "issue most instructions:\n(.*)"
  T.matches(listed, "^   60%%  tests/bench/cases/tuned.lua:104  float near = [^\n]*\n   22%%  %S+:103 ")
  T.equal(listed:find " 0%%", nil)
  T.equal(tostring(explained "tile without padding"):find "issue most", nil)
end)

T.test("counts from a run that did less are scaled, and a note says how much less", function()
  local whole = explained("odd and even lanes").kernels[1].instructions
  local e = explained("odd and even lanes", function(_, kernel) kernel.counters.executed = 100 * whole end)
  T.near(e.kernels[1].instructions / whole, 100, 0.01)
  T.contains(e.notes[1], "did 0.01 times its work")
end)

T.test("a cause that is present but costs nothing is no finding", function()
  local e = explained "float3 all used"
  T.between(e.kernels[1].sectors * 32 / e.kernels[1].dram_bytes, 2, 3)
  T.equal(causes(e), {})
end)

T.test("the lines share out the time, and waiting counts for the load", function()
  local e, total = explained "one field of a struct", 0
  local worst = e.lines[1]
  for _, line in ipairs(e.lines) do
    total, worst = total + line.share, line.share > worst.share and line or worst
  end
  T.near(total, 1, 1e-6)
  T.contains(worst.source, "float mass = particles")
  T.matches(tostring(e.lines), "%d%% +memory +%d+ +32 +%d+ +float mass")
end)

T.test("code without lines is explained by instruction", function()
  local e = explained("transpose with strided stores", function(_, kernel)
    for _, step in ipairs(kernel.steps) do
      step.place = nil
    end
  end)
  T.equal({ e.findings[1].cause, e.findings[1].line }, { "uncoalesced" })
  T.matches(tostring(e), "%-%-> transpose\n | /%*%x+%*/ STG.*also %d+ more instruction")
  T.contains(tostring(e.lines), "*/ STG")
end)

T.test("without counters there is the remedy, and guesses that have no cost", function()
  local function refuse(recording, kernel)
    recording.refusals, kernel.counters = { counters = "no permission to read the GPU's counters: run as root" }, nil
    for _, step in ipairs(kernel.steps) do
      step.counts, step.stalls = nil, nil
    end
  end
  for _, name in ipairs { "double literals", "spills under launch bounds", "sixteen blocks", "blocks of one warp" } do
    local e = explained(name, refuse)
    T.equal({ e.findings[1].cause, e.findings[1].cost, e.is_complete }, { case_of(name).cause, nil, false })
    T.contains(tostring(e), "a guess", "note: no permission to read the GPU's counters: run as root")
  end
  local e = explained("sum by shuffles", refuse)
  T.equal({ e.bound, causes(e) }, { "memory", {} })
end)

T.test("any one source of evidence may be missing", function()
  for _, missing in ipairs { "counters", "stalls" } do
    local e = explained("a row for each thread", function(recording, kernel)
      recording.refusals, kernel[missing] = { [missing] = "refused" }, nil
      for _, step in ipairs(kernel.steps) do
        step[missing] = nil
      end
    end)
    T.equal({ e.findings[1].cause, e.is_complete }, { "uncoalesced", false })
    T.contains(tostring(e.lines), "sum += x[")
  end
  for key in pairs(case_of("append").recording.kernels[1].counters) do
    local e = explained("append", function(_, kernel) kernel.counters[key] = key == "duration" and 1e-4 or nil end)
    T.contains(tostring(e), "keep: ")
  end
end)

T.test("whatever the counts and counters say, costs are in order and within the time, and all is printable", function()
  math.randomseed(19)
  local function disturb(numbers)
    for _, key in ipairs(util.sorted_keys(numbers or {})) do
      local chance = math.random()
      numbers[key] = chance < 0.1 and 0 or chance < 0.4 and numbers[key] * 10 ^ math.random(-3, 3) or numbers[key]
    end
  end
  for round = 1, 4 * #RECORDINGS do
    local name = RECORDINGS[round % #RECORDINGS + 1].name
    local e = explained(name, function(_, kernel)
      disturb(kernel.counters)
      for _, step in ipairs(kernel.steps or {}) do
        disturb(step.counts)
        disturb(step.stalls)
      end
    end)
    local most = e.time * (1 + 1e-9)
    for _, finding in ipairs(e.findings) do
      T.between(finding.cost or 0, 0, most)
      most = finding.cost or 0
    end
    local text = tostring(e) .. tostring(e.lines)
    T.equal(text:match "[^\n]*%f[%a]nan%f[%A][^\n]*" or text:match "[^\n]*%f[%a]inf%f[%A][^\n]*", nil, name)
    T.equal(#core.decode(core.encode(e)).findings, #e.findings)
  end
end)

T.test("of two, the cause or the unit that accounts for the time", function()
  local e = compare(explained "tile without padding", explained "transpose with strided stores")
  T.equal(e.decisive.cause, "uncoalesced")
  T.contains(tostring(e), "The second takes", "global sectors", "shared wavefronts")
  e = compare(explained "saxpy, 16 bytes at a time", explained "sum by shuffles")
  T.contains(e.verdict, "The first takes", "more work for DRAM")
  T.equal(compare(explained "sum by shuffles", explained "sum by shuffles").differences, {})
end)

T.test("a page has the findings, the listing and a roofline, and the source stays text", function()
  local e = explained("double literals", function(_, kernel)
    kernel.name = "<b>\27[2J"
    for _, place in ipairs(kernel.places) do
      place.source = "</pre><script>\27[2J" .. place.source
    end
  end)
  local results = T.sweep { run = function() T.kernel "spin"(T.ONE)(0) end, samples = 1 }
  local folder = T.folder()
  results.rows[1].explanation = e
  results:save(folder .. "/r.jsonl")
  local page = T.expect(0, folder, "$CULUA report r.jsonl --format html").out
  T.contains(page, "<pre>fp64: costs about", '<div class="listing">', "operations per byte of DRAM", "DRAM and double")
  T.lacks(page, "<b>", "</pre><script>")
  local text = T.expect(0, folder, "$CULUA report r.jsonl").out
  T.contains(text, tostring(e))
  T.lacks(text, "\27")
end)
