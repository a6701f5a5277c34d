-- culua profile. Without a GPU its programs run on tests/simulator/cupti.
local T = require "support"
local core = require "culua.core"
local util = require "culua.util"
local test, equal = T.test, T.equal

local SOURCES = T.root .. "/tests/profile"
local FAKE = T.program:gsub("[^/]*$", "simulator/cupti")
local MISTAKES = util.map(core.glob(SOURCES .. "/mistakes/*.cu"), function(path) return path:match "([%w_]+)%.cu$" end)

-- One compile for all: the first argument chooses a mistake, or else a mode of lives.cu.
local function joined_source()
  local parts, choices = { "#include <cstring>", "#define main lives", ('#include "%s/lives.cu"'):format(SOURCES) }, {}
  for i, name in ipairs(MISTAKES) do
    parts[#parts + 1] = ('#undef main\n#define main %s\n#include "%s/mistakes/%s.cu"'):format(name, SOURCES, name)
    choices[i] = ('if (!strcmp(v[1], "%s")) return %s();'):format(name, name)
  end
  return ("%s\n#undef main\nint main(int c, char **v) { %s return lives(c, v); }\n"):format(
    table.concat(parts, "\n"),
    table.concat(choices, "\n")
  )
end

local folder = T.folder { ["all.cu"] = joined_source() }

local function need_nvcc() T.luaunit.skipIf(not core.toolkit_program "nvcc", "needs nvcc") end

local function on_fake()
  need_nvcc()
  T.luaunit.skipIf(not core.stat(FAKE .. "/libcupti-fake.so"), "needs `make simulator`")
  return ("--arch sm_90 --flag=-lcupti-fake --flag=-L%s"):format(T.quote(FAKE))
end

-- The command up to its options, on the GPU if there is one and no variable is the fake's.
local function profile(variables)
  need_nvcc()
  local is_fake = not T.on_gpu or (variables or ""):find "SIMULATED"
  local libraries = is_fake and "LD_LIBRARY_PATH=" .. T.quote(FAKE) or ""
  return ('env %s %s "$CULUA" profile %s '):format(variables or "", libraries, is_fake and on_fake() or "")
end

local function run(status, arguments, variables) return T.expect(status, folder, profile(variables) .. arguments) end

local function json_of(result) return assert(T.decode(result.err:match "([^\n]*)\n$"), result.err) end

local function report_on(status, arguments, variables)
  return json_of(run(status, "--format json all.cu -- " .. arguments, variables))
end

local function phase(report, name)
  return util.find(report.time, function(row) return row.phase == name end)
end

-- The planted line's comment has what the report must say, in parts between bars.
local function planted(name)
  local before, parts = T.read(("%s/mistakes/%s.cu"):format(SOURCES, name)):match "^(.-)// ([^\n]*)"
  local expected = {}
  for part in (parts .. " | "):gmatch "(.-) | " do
    expected[#expected + 1] = part
  end
  return select(2, before:gsub("\n", "")) + 1, expected
end

test("there are at least ten planted mistakes", function() T.between(#MISTAKES, 10, math.huge) end)

for _, name in ipairs(MISTAKES) do
  test("the mistake " .. name .. " gets its line and cause, and nothing else is blamed", function()
    local line, expected = planted(name)
    local text = run(3, "all.cu -- " .. name).err
    T.contains(text, ("%s.cu:%d: error: "):format(name, line), "\n    | ")
    T.contains(text:gsub("\n    |[^\n]*", ""), table.unpack(expected))
    equal(select(2, text:gsub(": error: ", "")), 1, text)
  end)
end

test("a program for another GPU is told what to build for", function()
  local command = T.on_gpu and '"$CULUA" profile --arch ' .. (gpu.device.arch == "sm_120" and "sm_121 " or "sm_120 ")
    or profile "SIMULATED_OTHER_GPU=1"
  local text = T.expect(3, folder, command .. "all.cu -- loop 4").err
  T.contains(text, "lives.cu:13: error: the launch of tick never ran, 4 times", "built for another GPU", "-arch=sm_")
  equal(select(2, text:gsub(": error: ", "")), 1, text)
end)

test("a correct program gets no error, and its kernels and copies are counted", function()
  local result = run(0, "--format json all.cu -- copies")
  local report = json_of(result)
  equal({ result.out, report.failures, report.warnings, #report.kernels }, { "no error\n", {}, {}, 1 })
  local tick = report.kernels[1]
  equal({ tick.name, tick.count, tick.grid, tick.block }, { "tick", 4, { 2, 1, 1 }, { 32, 1, 1 } })
  T.contains(tick.place, "lives.cu:13")
  T.between(tick.seconds, 1e-6, 1e-3)
  table.sort(report.copies, function(a, b) return a.name < b.name end)
  equal(T.column(report.copies, "name"), { "device to host, pageable", "host to device, pageable" })
  equal(T.column(report.copies, "bytes"), { 1048576, 1048576 })
end)

test("the phases add up to the run, and the context is set apart from the call that made it", function()
  local report, sum = report_on(0, "loop 1"), 0
  for _, row in ipairs(report.time) do
    sum = sum + row.seconds
  end
  T.near(sum, report.seconds, 1e-6)
  T.between(phase(report, "driver").seconds, 0.005, report.seconds)
  T.between(phase(report, "allocation").seconds, 0, phase(report, "context").seconds)
  T.matches(report.remarks[1], "^cudaMalloc at .*lives%.cu:39 took .* the first call to need the GPU")
end)

test("arguments, input, output and status are the program's", function()
  local result = T.expect(5, folder, "echo typed | " .. profile() .. "all.cu -- echo -x 'a b' '' -- '$HOME'")
  equal(result.out, "[-x][a b][][--][$HOME]typed\n")
  T.contains(result.err, "Profile of all.cu echo", "status 5", "No CUDA call failed")
end)

test("no launch is lost, from one thread or from several", function()
  local report = report_on(0, "loop 100000")
  equal({ report.kernels[1].count, phase(report, "launches").calls, report.warnings }, { 100000, 100000, {} })
  equal(report_on(0, "threads").kernels[1].count, 20003)
  equal(report_on(0, "fork").kernels[1].count, 3)
end)

for name, number in pairs { ["Segmentation fault"] = 11, Aborted = 6, Terminated = 15 } do
  test("the report is whole after a signal: " .. name, function()
    local report = report_on(128 + number, "signal " .. number, not T.on_gpu and "SIMULATED_HOLDING=1" or nil)
    equal({ report.signal, report.kernels[1].count, report.warnings }, { name, 3, {} })
  end)
end

test("after _exit the report is whole, and after SIGKILL it says what it lacks", function()
  equal(report_on(7, "_exit").kernels[1].count, 3)
  local tick = report_on(137, "signal 9").kernels[1]
  equal(tick.count + tick.untimed, 3)
  if T.on_gpu then return end
  T.contains(report_on(137, "signal 9", "SIMULATED_HOLDING=1").warnings[1], "3 of the launches have no time")
end)

-- A shell would start a job in the background with SIGINT ignored.
local function interrupt(arguments, variables)
  local signaller = "(until [ -s ready ]; do sleep 0.05; done; kill -INT $(cat pid)) & "
  local command = "sh -c 'echo $$ >pid; exec \"$@\"' sh " .. profile(variables) .. "all.cu -- " .. arguments
  return T.expect(130, folder, "rm -f ready; " .. signaller .. command .. " >ready").err
end

test(
  "Ctrl-C reaches the program, and gives the report so far",
  function() T.matches(T.contains(interrupt "wait", "ended by a signal (Interrupt)"), "\ntick +3 ") end
)

test(
  "a call that never returned is named",
  function() T.contains(interrupt("loop 1", "SIMULATED_HANG=1"), "had been in cudaDeviceSynchronize for") end
)

test("a GPU that is hidden, and a profiler that is there already, are named", function()
  local hidden = T.on_gpu and "CUDA_VISIBLE_DEVICES=" or "SIMULATED_NO_GPU=1"
  T.contains(run(3, "all.cu -- loop 1", hidden).err, "lives.cu:39: error: CUDA did not start", "finds no GPU")
  local text = run(0, "all.cu -- loop 1", "SIMULATED_SUBSCRIBER=1").err
  T.lacks(T.contains(text, "cannot be observed: it has a profiler of its own"), "No CUDA call failed")
end)

test("a journal that cannot grow stops, and the program goes on", function()
  run(0, "all.cu -- loop 1")
  local result = T.expect(0, folder, "ulimit -f 6000; " .. profile() .. "all.cu -- loop 200000")
  T.contains(result.err, "The report stops early", "File too large")
end)

local LIBRARY = [[
#include <stddef.h>
int cudaMalloc(void **, size_t), cudaGetDevice(int *), cudaMemcpy(void *, const void *, size_t, int);
void probe(void) { void *p; cudaGetDevice(0); for (size_t n = 1ull << 40; cudaMalloc(&p, n); n /= 1024); }
void blunder(void) { cudaMemcpy(0, "", 1, 1); }]]
local USER =
  "void probe(), blunder();\nint main(int c, char **v) {\n probe();\n if (c > 1) blunder();\n return 0; }"

test("children are followed; a library's probing is no error, and its failed work has the caller's line", function()
  on_fake()
  local here = T.folder { ["library.c"] = LIBRARY, ["user.c"] = USER }
  local link = (" -L%s -lcupti-fake -Wl,-rpath,%s"):format(T.quote(FAKE), T.quote(FAKE))
  T.expect(0, here, "cc -shared -fPIC library.c -o libvendor.so" .. link .. " && cc -g user.c ./libvendor.so -o user")
  local command = ("LD_LIBRARY_PATH=%s $CULUA profile --format json -- sh -c "):format(T.quote(FAKE))
  local report = json_of(T.expect(0, here, command .. "'./user & ./user; wait'"))
  equal({ report.processes, report.failures, report.probes }, { 2, {}, 4 })
  local found = json_of(T.expect(3, here, command .. "'./user x; ./user x'")).failures
  equal({ #found, found[1].place, found[1].count }, { 1, "user.c:4", 2 })
  equal(found[1].title, "cudaMemcpy failed within libvendor.so")
end)

test("a launch's line is found in a program built with other flags", function()
  on_fake()
  local here, line = T.folder(), planted "tall_grid"
  local nvcc = ("%s -cudart none -L%s -lcupti-fake %s/mistakes/tall_grid.cu"):format(
    T.quote(core.toolkit_program "nvcc"),
    T.quote(FAKE),
    T.quote(SOURCES)
  )
  T.expect(0, here, ("%s -g -o debug & %s -o bare; wait"):format(nvcc, nvcc))
  local command = ("LD_LIBRARY_PATH=%s $CULUA profile "):format(T.quote(FAKE))
  T.contains(T.expect(3, here, command .. "./debug").err, ("tall_grid.cu:%d: error"):format(line))
  T.contains(T.expect(3, here, command .. "./bare").err, "bare: error: the launch of rows never ran", "with -g")
end)

test("each format holds the failure, and --out replaces only a profile", function()
  local parts = { table = "\n    | cudaFree(x);", md = "**Profile of", csv = "\nfailure,", json = '"line":5' }
  for format, part in pairs(parts) do
    local result = run(3, "--out report --format " .. format .. " all.cu -- double_free")
    equal({ result.out, result.err }, { "", "" })
    T.contains(T.read(folder .. "/report"), part, "freed already")
  end
  T.contains(run(1, "--out all.cu all.cu -- echo").err, "cannot replace all.cu")
  T.contains(run(1, "--trace missing/t.json all.cu -- echo").err, "cannot write")
end)

test("--trace has each call, kernel and copy", function()
  run(0, "--trace t.json all.cu -- copies")
  local named = util.memoized(function() return {} end)
  for _, event in ipairs(T.decode(T.read(folder .. "/t.json")).traceEvents) do
    table.insert(named[event.name], event)
  end
  equal({ #named.tick, #named.cudaLaunchKernel, #named["host to device"], #named.context }, { 4, 4, 1, 1 })
  local call, kernel = named.cudaLaunchKernel[1], named.tick[1]
  equal({ kernel.args.correlation, kernel.args.grid }, { call.args.correlation, { 2, 1, 1 } })
  T.contains(call.args.line, "lives.cu:13")
  T.between(kernel.ts, call.ts - 100, 1e8)
end)

test("a command that never uses CUDA runs as it would, and one that is not there gets 127", function()
  local here = T.folder()
  local folders = "mkdir tmp; XDG_RUNTIME_DIR=/proc TMPDIR=$PWD/tmp "
  local result = T.expect(4, here, folders .. "$CULUA profile -- sh -c 'echo out; exit 4'")
  equal({ result.out, core.glob(here .. "/tmp/*") }, { "out\n", {} })
  T.contains(result.err, "never started CUDA")
  T.contains(T.expect(127, here, "$CULUA profile ./absent").err, "cannot run ./absent: No such file")
  T.contains(T.expect(2, here, "$CULUA profile -DX ls").err, "are for a .cu file")
  T.contains(T.expect(2, here, "$CULUA a.cu b.cu").err, "only one file")
  T.contains(T.expect(2, here, "$CULUA --device 1 a.cu").err, "CUDA_VISIBLE_DEVICES")
  T.contains(T.expect(1, here, "$CULUA absent.cu").err, "cannot read absent.cu")
end)

test("a program that is given in the wrong way is told the right one", function()
  local here = T.folder { ["train.py"] = "print(1)", app = "#!/bin/sh" }
  T.contains(T.expect(127, here, "$CULUA profile train.py").err, "put its interpreter before it")
  T.contains(T.expect(127, here, "chmod +x app; $CULUA profile app").err, "the file in this folder is ./app")
  T.contains(T.expect(2, here, "$CULUA profile sh -c true").err, "own options go after --")
  T.contains(T.expect(2, here, "$CULUA --device cpu a.cu").err, "a whole program needs a GPU")
end)

test("the observer needs only the C library, and shows one symbol", function()
  T.need "readelf"
  local out = T.expect(0, folder, [[$CULUA profile -- sh -c 'readelf -d --dyn-syms -W "$CUDA_INJECTION64_PATH"']]).out
  for library in out:gmatch "Shared library: %[(.-)%]" do
    T.luaunit.assertNotNil(library:find "^libc%.so" or library:find "^ld%-linux", library)
  end
  equal(out:match "GLOBAL +DEFAULT +%d+ (%S+)", "InitializeInjection")
  equal(select(2, out:gsub("DEFAULT +%d+ %a", "")), 1)
end)

test("a source is built once, and again when a header changes; what is no program is refused", function()
  need_nvcc()
  local here = T.folder {
    ["a b.cu"] = '#include "n.h"\n#include <cstdio>\nint main(int, char **v) { printf("%s %d", v[0], N + M); }',
    ["n.h"] = "#define N 1",
    ["kernel.cu"] = "__global__ void k() {}",
    ["WRONG.CU"] = "int main() { return absent; }",
    ["part.cu"] = "void elsewhere(int);\nint main() { elsewhere(1); }",
  }
  local command = "XDG_CACHE_HOME=$PWD/cache $CULUA 'a b.cu' --arch sm_90 -DM=10"
  equal(T.expect(0, here, "sleep 0.1; " .. command).out, "./a b 11")
  equal(T.expect(0, here, "mkdir none; PATH=$PWD/none " .. command).out, "./a b 11")
  equal(T.expect(0, here, "echo '#define N 2' >n.h; " .. command).out, "./a b 12")
  T.contains(T.expect(1, here, "$CULUA kernel.cu --arch sm_90").err, "has no main")
  T.contains(T.expect(1, here, "$CULUA part.cu --arch sm_90").err, "needs elsewhere")
  T.contains(T.expect(1, here, "$CULUA WRONG.CU --arch sm_90").err, "the program does not compile", "WRONG.CU:1")
  if not T.on_gpu and not pcall(core.first_architecture) then
    T.lacks(T.contains(T.expect(1, here, "$CULUA kernel.cu").err, "no GPU"), "--device cpu")
  end
end)

T.gpu_test("a program with cuBLAS, Thrust, the driver and a graph is linked, and gets no error", function()
  need_nvcc()
  local result = T.expect(0, SOURCES, "$CULUA libraries.cu --format json")
  local report = json_of(result)
  equal({ result.out, report.failures, report.warnings }, { "512\n", {}, {} })
  equal(util.find(report.kernels, function(row) return row.name == "halve" end).count, 3)
  T.contains(util.find(report.kernels, function(row) return row.name:find "gemm" end).place, "libraries.cu:")
end)

T.gpu_test("PyTorch, which has a CUPTI of its own, gets no error", function()
  T.need_python "torch"
  local code = "import torch; a = torch.ones(64, 64, device=0); print((a @ a).sum().item())"
  local result = T.expect(0, folder, "$CULUA profile --format json -- python3 -c " .. T.quote(code))
  equal({ result.out, json_of(result).failures }, { "262144.0\n", {} })
  T.between(#json_of(result).kernels, 3, 10)
end)
