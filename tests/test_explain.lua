-- gpu.explain, from a script to its output. test_findings.lua has the rules, on recorded measurements.
local T = require "support"
local core = require "culua.core"

local test, fails = T.test, T.fails

local TURN = [[
__global__ void turn(int n, const float *x, float *y) {
  int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y;
  float value = x[row * n + column];
  y[STRIDED ? column * n + row : row * n + column] = value;
}]]
local STORE_LINE = debug.getinfo(1, "l").currentline - 2

local function turning(kernel)
  local n = 2048
  local x, y = gpu.random("float", n * n), gpu.zeros("float", n * n)
  return function() kernel { grid = { n // 256, n }, block = 256 }(n, x, y) end
end

local function strided(is_strided) return gpu.kernel(TURN, { defines = { STRIDED = is_strided and 1 or 0 } }) end

local function complete(work, other)
  local e = gpu.explain(work, other)
  T.luaunit.skipIf(table.concat(e.notes):find "no permission" ~= nil, "needs permission to read counters")
  T.equal(e.notes, {})
  return e
end

local function adding(x, amount)
  return function() T.kernel "add" { threads = #x }(#x, x, amount) end
end

test("buffers hold the result of one run, and the other work is undone", function()
  local x = gpu.zeros("int", 1000)
  local e = gpu.explain(adding(x, 1))
  gpu.expect(x, 1)
  T.equal({ e.kernels[1].name, e.kernels[1].launches, e.kernels[1].time }, { "add", 1, e.time })
  T.equal(e.kernels[1].grid, { 4, 1, 1 })
  e = gpu.explain(adding(x, 10), adding(x, 100))
  gpu.expect(x, 11)
  T.contains(tostring(e), "first   add: ", "second  add: ", e.verdict)
end)

test("each kernel and fill has its share", function()
  local x = gpu.zeros("int", 1000)
  local e = gpu.explain(function()
    x:fill(5)
    adding(x, 1)()
    T.kernel "spin"(T.ONE)(2e-3)
    adding(x, 1)()
  end)
  gpu.expect(x, 7)
  local launches = {}
  for _, kernel in ipairs(e.kernels) do
    launches[kernel.name] = kernel.launches
  end
  T.equal(launches, { fill = 1, add = 2, spin = 1 })
  T.between(e.kernels[2].share, e.kernels[3].share, e.kernels[1].share)
  T.between(e.kernels[1].share + e.kernels[2].share + e.kernels[3].share, 0, 1 + 1e-9)
  T.matches(tostring(e), "\nspin +1 +[%d.]+ +%d+%%")
end)

test("mistakes are refused, and change nothing", function()
  local x = gpu.zeros("int", 4)
  fails(function() gpu.explain(T.kernel "add") end, "the work to explain must be a function")
  fails(function() gpu.explain(print, {}) end, "must be a function")
  fails(function() gpu.explain(print, print, {}) end, "gpu.explain")
  fails(function()
    gpu.explain(function() end)
  end, "queued no work")
  fails(function()
    gpu.explain(function() gpu.loop(10001, adding(x, 1)) end)
  end, "at most 10000 operations")
  fails(function()
    gpu.trace(function() gpu.explain(adding(x, 1)) end)
  end, "during a trace")
  gpu.expect(x, 0)
end)

T.cpu_test("the CPU device says that it has only times", function()
  local script = T.PRELUDE .. "local e = gpu.explain(function() K.spin(ONE)(1e-5) end) print(e, e.bound, #e.findings)"
  local out = T.expect(0, T.folder { ["s.lua"] = script }, "$CULUA --device cpu s.lua").out
  T.contains(out, "spin: ", "Only a GPU can tell", "nil\t0")
end)

-- The simulator has no counters. It knows kernels by their names: `traffic` takes its first argument's seconds.
local SIMULATED = [==[
local k = gpu.kernel [[
__device__ float halve(float v) {
  return v * 0.3 + 0.1;
}
__global__ void traffic(double seconds, float *x) {
  x[threadIdx.x] = halve(x[threadIdx.x]);
}]]
local x = gpu.zeros("float", 256)
local e = gpu.explain(function()
  k { grid = 4, block = 256 }(1e-4, x)
end)
for _, found in ipairs(e.findings) do print(found.cause, found.file, found.line, found.source, found.cost) end
print(e)]==]

local function need_nvdisasm() T.luaunit.skipIf(not core.toolkit_program "nvdisasm", "needs nvdisasm") end

test("without counters, the code and the launch still tell, by the script's lines", function()
  need_nvdisasm()
  for _, script in ipairs { SIMULATED, "\239\187\191" .. SIMULATED:gsub("\n", "\r\n") } do
    local out = T.simulate(0, {}, "s.lua", script).out
    T.contains(out, "fp64\ts.lua\t3\t  return v * 0.3 + 0.1;\tnil\n")
    T.contains(out, "small_grid\ts.lua\t10\t  k { grid = 4, block = 256 }(1e-4, x)\tnil\n")
    T.contains(out, "traffic: ", "a guess", "note: this is from the code, the launch and the time alone")
  end
end)

test("under ncu, a kernel has the script's lines", function()
  local script = "print(gpu.kernel [[\n__global__ void traffic(int *x) {\n  *x = 1;\n}]]:ptx())"
  local ptx = T.simulate(0, {}, "s.lua", script, "NV_COMPUTE_PROFILER_PERFWORKS_DIR=.").out
  T.matches(ptx, '%.file%s+1 "/[^"]*/%d+/s%.lua"')
  T.matches(ptx, "%.loc%s+1 3 ")
  T.lacks(T.simulate(0, {}, "s.lua", script).out, ".loc")
end)

local SWEEP = T.PRELUDE
  .. [[
local total = gpu.zeros("int", 8)
results = gpu.sweep {
  axes = { n = { 1, 2 }, wait = { 1e-5, 2e-3 } }, by = { "n" }, samples = 3,
  metrics = function(p) return { cost = p.wait } end, objective = "cost",
  run = function(p) K.spin(ONE)(p.wait) K.add { threads = 8 }(8, total, 1) end,
  check = function() gpu.expect(total, 1) end,
}
]]

local function explained_points(path)
  local points = {}
  for line in io.lines(path) do
    local record = T.decode(line)
    points[#points + 1] = record.explanation and record.params.n .. " " .. record.params.wait
  end
  return points
end

test("--explain keeps each group's best in the file, once, for every report", function()
  local folder = T.folder { ["s.lua"] = SWEEP .. "gpu.expect(total, 0)" }
  T.contains(T.expect(0, folder, "culua s.lua --explain --out r.jsonl").out, "Explanation of n=2 wait=1e-05\n")
  T.expect(0, folder, "culua s.lua --explain --out r.jsonl --resume")
  T.equal(explained_points(folder .. "/r.jsonl"), { "1 1e-05", "2 1e-05" })
  T.contains(T.expect(0, folder, "$CULUA report r.jsonl").out, "Explanation of n=1 wait=1e-05\n\nthe work: ")
  T.contains(T.expect(0, folder, "$CULUA report r.jsonl --format md").out, "\n    Explanation of n=1")
  T.contains(T.expect(0, folder, "$CULUA report r.jsonl --format html").out, "<h2>Explanation of n=1")
  T.contains(T.expect(0, folder, "$CULUA report r.jsonl --format json").out, '"explanation":{')
  T.rewrite(folder .. "/r.jsonl", folder .. "/bad.jsonl", function(record)
    if record.explanation then record.explanation.findings = { { cause = 1 } } end
  end)
  T.contains(T.expect(1, folder, "$CULUA report bad.jsonl").err, "its explanation is incomplete")
  T.contains(T.expect(2, folder, "culua s.lua --explain --sanitize").err, "--explain cannot")
  T.contains(T.script(0, "", "--explain").err, "none ran")
end)

test("results:explain runs any row again, and undoes it", function()
  local script = SWEEP .. "print(#results:explain(results.rows[2]).kernels) gpu.expect(total, 0)"
  local folder = T.folder { ["s.lua"] = script }
  T.matches(T.expect(0, folder, "culua s.lua --out r.jsonl").out, "\n2\n$")
  T.equal(explained_points(folder .. "/r.jsonl"), { "1 0.002" })
  local x = gpu.zeros("int", 4)
  local results = T.sweep { axes = { i = { 1, 2 } }, run = function(p) adding(x, assert(p.i == 1) and 1)() end }
  fails(function() results:explain(results.rows[2]) end, "its status is error")
  fails(function() results:explain { i = 1 } end, "one of its own rows")
  fails(function() results.explain(results.rows[1]) end, "with a colon")
  T.equal(results:explain(results.rows[1]), results.rows[1].explanation)
end)

T.gpu_test("counts are exact, each time, and the line is the script's", function()
  local work = turning(strided(true))
  for _ = 1, 2 do
    local e = complete(work)
    local first, warps = e.findings[1], 2048 * 2048 // 32
    T.equal({ first.cause, first.line, first.kernel }, { "uncoalesced", STORE_LINE, "turn" })
    T.contains(first.file, "test_explain.lua")
    T.contains(first.evidence, "32 sectors where 4 would do")
    T.equal(e.kernels[1].sectors, warps * (4 + 32))
    T.matches(tostring(e.lines), "%d%%[^\n]* " .. STORE_LINE .. " +y%[STRIDED")
    local counted = gpu.bench(work, { samples = 2, counters = { executed = "smsp__inst_executed.sum" } })
    T.equal(counted.counters.executed, e.kernels[1].instructions)
  end
end)

T.gpu_test("of two, the difference that accounts for the time", function()
  local e = complete(turning(strided(false)), turning(strided(true)))
  T.equal(e.decisive.cause, "uncoalesced")
  T.contains(tostring(e), "The second takes", "global sectors")
end)

T.gpu_test("a binary is explained by instruction", function()
  local cubin = T.write(T.folder() .. "/turn.cubin", strided(true):cubin())
  local first = complete(turning(gpu.kernel(gpu.binary(cubin)))).findings[1]
  T.equal({ first.cause, first.line }, { "uncoalesced" })
  T.matches(first.instruction, "^/%*%x+%*/ STG")
end)

T.gpu_test("a host function's kernel has its lines", function()
  T.luaunit.skipIf(not core.toolkit_program "nvcc", "needs nvcc")
  local path = T.write(
    T.folder() .. "/turn.cu",
    TURN
      .. "\nvoid run(int n, const float *x, float *y, cudaStream_t s) {\n"
      .. "  turn<<<dim3(n / 256, n), 256, 0, s>>>(n, x, y);\n}"
  )
  local run = gpu.module(gpu.source(path), { defines = { STRIDED = 1 } }):host "run"
  local first = complete(turning(function() return run end)).findings[1]
  T.equal({ first.cause, first.line, first.file:match "[^/]*$" }, { "uncoalesced", 4, "turn.cu" })
end)

T.gpu_test("hundreds of short launches are bound by launching", function()
  local x = gpu.zeros("int", 32)
  local e = complete(function() gpu.loop(300, adding(x, 1)) end)
  T.equal({ e.bound, e.findings[1].cause, e.kernels[1].launches }, { "launch", "launch", 300 })
  gpu.expect(x, 300)
end)

T.gpu_test("a program's longest kernel, and its capture", function()
  T.luaunit.skipIf(not core.toolkit_program "nvcc", "needs nvcc")
  complete(turning(strided(false)))
  local folder = T.folder { ["strided.cu"] = T.read(T.root .. "/tests/profile/strided.cu") }
  local report = T.expect(0, folder, "$CULUA profile --explain --capture turn --to k.capture strided.cu").err
  T.contains(report, "uncoalesced: costs", "strided.cu:9\n", "9 | y[column * n + row] = value;")
  local c <close> = gpu.capture(folder .. "/k.capture")
  local first = complete(function() c:run() end).findings[1]
  T.equal({ first.cause, first.line }, { "uncoalesced", 9 })
  T.equal(c:expect(), true)
end)
