-- Capture files without a GPU: the reader, and replays on the simulator. The fixtures are real captures of
-- tests/capture/plain.cu in version 1 of the format, which every release must open.
local T = require "support"
local core = require "culua.core"
local files = require "capture_files"

local TWICE, INCREMENT = T.root .. "/tests/fixtures/twice.capture", T.root .. "/tests/fixtures/increment.capture"

local scratch = T.folder() .. "/changed.capture"

local function write(bytes)
  local file <close> = assert(io.open(scratch, "wb"))
  assert(file:write(bytes))
  return scratch
end

local function altered(change)
  local parts = files.split(T.read(TWICE))
  change(parts)
  return T.write(T.folder() .. "/altered.capture", files.join(parts))
end

local PRELUDE = ([==[
local TWICE, INCREMENT = %q, %q
local module = gpu.module [[
__global__ void twice(int n, const float *x, float *y) {}
__global__ void increment(int *x, long long at) {}
__global__ void crash() {}]]
local ONE = { grid = 1, block = 1 }
local twice, increment, crash = module:kernel "twice", module:kernel "increment", module:kernel "crash"(ONE)
local function fails(work, ...) print((select(2, pcall(work, ...)):gsub("^s.lua:%%d+: ", ""))) end
]==]):format(TWICE, INCREMENT)

local function simulate(script, options, status)
  local run = T.simulate(status or 0, {}, "s.lua " .. (options or ""), PRELUDE .. script)
  return run.out, run.err
end

T.test("a capture of version 1 opens, with its shape and typed arguments", function()
  local out, err = simulate [[
local c = gpu.capture(TWICE)
print(c, c.name, c.shared, c.difference, c.kernel.signature)
print(table.unpack(c.args))
print(c.args[2][1000], c.args[3][1000])
fails(c.expect, c)
c:run()
local ok, errors = c:expect()
print(ok, errors.max_abs, c.args[3][1000])]]
  T.contains(
    out,
    "capture of twice: grid {4, 1, 1}, block {256, 1, 1}, 3 arguments\ttwice\t0\tnil\ttwice(int, float const"
  )
  T.contains(out, "\n1000\tfloat[1000]\tfloat[1000]\n1000.0\t0.0\n", "\ntrue\t0.0\t2000.0\n")
  T.contains(out, "argument 3, as float: 1000 of 1000 values differ; the first is at index 1: got 0, wanted 2")
  T.equal(err, "")
end)

T.test("tolerances apply, inputs are compared too, and NaN matches NaN", function()
  local nan = string.pack("f", 0 / 0)
  local path = altered(function(parts)
    parts.arguments = string.pack("<i4", 999) .. parts.arguments:sub(5)
    parts.before[1], parts.after[1] = parts.before[1]:sub(1, -5) .. nan, parts.after[1]:sub(1, -5) .. nan
  end)
  local out = simulate(([[
local c = gpu.capture %q
c:run()
c.args[3][5] = 10.01
fails(c.expect, c, { rtol = 1e-4 })
print(("%%.3f"):format(select(2, c:expect { rtol = 1e-2 }).max_abs))
c.args[2][7] = 0
fails(c.expect, c, { rtol = 1e-2 })]]):format(path))
  T.contains(
    out,
    "argument 3, as float: 1 of 1000 values differ; the first is at index 5",
    "\n0.010\n",
    "argument 2, as"
  )
end)

T.test("each point starts from the program's memory, after a bench and after a fault", function()
  for _, mode in ipairs { "cold", "wall" } do
    local out = simulate(
      ([[
local c, other = gpu.capture(INCREMENT), gpu.capture(TWICE)
gpu.bench(function() c:run() end)
local results = gpu.sweep {
  axes = { how = { "program", "mine", "crash", "again", "astray" } }, baseline = { how = "program" },
  mode = %q, samples = 3,
  run = function(p)
    if p.how == "crash" then return crash() end
    if p.how == "program" then return c:run() end
    increment(c.launch)(c.args[1], c.args[2] + (p.how == "astray" and 1 or 0))
  end,
  check = function() return c:expect() end,
}
for _, row in ipairs(results.rows) do io.write(row.status, " ") end
other:run()
print(c.args[1][3], (other:expect()))]]):format(mode),
      "",
      3
    )
    T.contains(out, "ok ok fault ok wrong 3\ttrue")
    T.lacks(out, "unverified")
  end
end)

T.test("one that is opened in common is opened again after a fault", function()
  local script = [[
local results = gpu.sweep {
  axes = { n = { 1, 2 }, how = { "program", "crash", "again" } }, samples = 3,
  common = function() return gpu.capture(TWICE) end, by = "n",
  run = function(p, c) if p.how == "crash" then crash() else c:run() end end,
  check = function(_, c) return c:expect() end,
}
for _, row in ipairs(results.rows) do io.write(row.status, " ") end]]
  T.contains(simulate(script, "", 3), "ok fault ok ok fault ok")
end)

T.test("captures that need the same addresses say so, and give way", function()
  local twin = altered(function(parts) parts.device = "another" end)
  local out = simulate(([[
local c = gpu.capture(TWICE)
c:run()
print(gpu.capture(TWICE) == c, c.args[3][1])
fails(gpu.capture, %q)
local y = c.args[3]
c:free()
fails(c.run, c)
fails(y.sum, y)
gpu.capture(%q)
print(gpu.capture(TWICE).name)]]):format(twin, twin))
  T.contains(out, "true\t0.0\n", "and that is taken; c:free() what is open of " .. TWICE)
  T.contains(out, "the capture has been freed", "the buffer has been freed", "\ntwice\n")
end)

T.test("a replay that differs is measured if slight, and otherwise refused", function()
  local function with_last(value)
    return altered(function(parts) parts.after[1] = parts.after[1]:sub(1, -5) .. string.pack("f", value) end)
  end
  local out, err =
    simulate(("fails(gpu.capture, %q) print(gpu.capture(%q).difference)"):format(with_last(7), with_last(2000.5)))
  T.contains(out, "its replay differs from the program's launch: 1 value of float in argument 3, by up to 1.99e+03")
  T.contains(err, "as rounding does: 1 value of float in argument 3, by up to 0.5 (0.00025 of the value)")
end)

T.test("a difference in memory of unknown type is measured if it looks like one of floats", function()
  local path = altered(function(parts)
    parts.cubin, parts.symbol = parts.cubin:gsub("_Z5twiceiPKfPf", "c_5twice_plain"), "c_5twice_plain"
    local nearby = {}
    for i = 1, 1000 do
      nearby[i] = string.pack("f", 2 * i + 0.125)
    end
    parts.after[1] = parts.after[1]:sub(1, 4000) .. table.concat(nearby)
  end)
  local out = simulate(("fails(gpu.capture, %q)"):format(path))
  T.contains(out, "1000 values of what seems to be float in argument 3, by up to 0.125")
end)

T.test("arguments of unknown type pass as they are, or take a signature", function()
  local path = altered(function(parts)
    parts.cubin, parts.symbol = parts.cubin:gsub("_Z5twiceiPKfPf", "c_5twice_plain"), "c_5twice_plain"
  end)
  local out = simulate(([[
local c = gpu.capture %q
local n, x, y = table.unpack(c.args)
print(n, #n, string.unpack("i4", n:bytes()), x)
fails(increment(ONE), x:view "int", n)
twice(c.launch)(n, x:view "float", y:view "float")
print((c:expect()))
c:free()
c = gpu.capture(%q, { signature = "int n, const float *x, float *y" })
print(table.unpack(c.args))]]):format(path, path))
  T.contains(out, "4 opaque bytes\t4\t1000\tunsigned char[4000]\n", "of 8 bytes, got an opaque argument of 4")
  T.contains(out, "\ntrue\n1000\tfloat[1000]\tfloat[1000]\n")
end)

T.test("a results file records the capture, which nothing may overwrite", function()
  local path, results = altered(function() end), T.folder() .. "/r.jsonl"
  local script = ([[
local c = gpu.capture %q
gpu.sweep { axes = { a = { 1 } }, samples = 3, run = function() c:run() end }
fails(c.args[2].save, c.args[2], %q)]]):format(path, path)
  T.contains(simulate(script, "--out " .. results), "it is the capture")
  T.matches(T.read(results), 'altered%.capture","role":"data"')
  T.contains(T.read(results), ("%d bytes, XXH3 %s"):format(#T.read(path), core.digest(T.read(path))))
end)

T.test("damaged memory is found when it is loaded", function()
  local whole = T.read(TWICE)
  local at = whole:find(string.pack("ff", 1998, 2000), 1, true)
  local path = write(whole:sub(1, at - 1) .. "!" .. whole:sub(at + 1))
  T.contains(simulate(("fails(gpu.capture, %q)"):format(path)), "changed.capture: it is damaged: a checksum does not")
end)

T.test("what is no whole capture is refused by its cause", function()
  local whole = T.read(TWICE)
  local function refuses(path, cause)
    T.fails(function() gpu.capture(path) end, "cannot load " .. path .. ": ", cause)
  end
  refuses(scratch .. ".none", "No such file")
  refuses(T.root, "not an ordinary file")
  refuses(write "", "it is empty")
  refuses(write "print 'hello'", "it is no capture")
  refuses(write(whole:sub(1, 20)), "cut short")
  refuses(write(whole:sub(1, -2)), ("cut short, at %d of %d bytes"):format(#whole - 1, #whole))
  refuses(write(whole .. "\n"), "goes on past its end")
  refuses(write(whole:sub(1, 8) .. "\2" .. whole:sub(10)), "version 2, and this culua reads version 1")
  refuses(write(whole:sub(1, -2) .. "!"), "checksum")
  refuses(altered(function(parts) parts.cubin = ".version 8.0\n.target sm_90" end), "its code is no cubin")
  refuses(altered(function(parts) parts.arguments = "" end), "the arguments do not fit")
  refuses(altered(function(parts) parts.ranges = parts.ranges:rep(2) end), "out of order")
  refuses(altered(function(parts) parts.before = {} end), "some memory is missing")
  T.fails(function() gpu.capture(TWICE, { types = "" }) end, "gpu.capture has no option 'types'")
end)

T.cpu_test("the CPU device says that a capture needs a GPU", function()
  local run = T.expect(1, T.root, ("$CULUA --device cpu -e 'gpu.capture %q'"):format(TWICE))
  T.contains(run.err, "needs a GPU")
end)

T.test("the reader survives mutations, with checksums that are true or not", function()
  local whole, counts = T.read(TWICE), { opened = 0, refused = 0 }
  local parts = files.split(whole)
  math.randomseed(18)
  local function mutate(bytes)
    local at = math.random(#bytes + 1)
    local word = ({ "\0", "\255", string.char(math.random(0, 255)), ("\255"):rep(8), "" })[math.random(5)]
    return bytes:sub(1, at - 1) .. word .. bytes:sub(at + math.max(#word, 1))
  end
  for round = 1, 2000 do
    local function sometimes(_, bytes) return math.random(8) == 1 and mutate(bytes) or bytes end
    local file, why = core.open_capture(write(round % 4 == 0 and mutate(whole) or files.join(parts, sometimes)))
    if file then
      T.equal(type(file:describe().symbol), "string")
      file:release()
    else
      T.matches(why, "^its? ")
    end
    local outcome = file and "opened" or "refused"
    counts[outcome] = counts[outcome] + 1
  end
  T.between(counts.opened, 200, 1800)
end)

T.test("the command line is checked before the program runs", function()
  local folder = T.folder { ["notes.txt"] = "mine" }
  local function refuses(status, options, cause)
    T.contains(T.expect(status, folder, ("$CULUA profile %s -- touch ran"):format(options)).err, cause)
  end
  refuses(2, "--capture k", "needs a file")
  refuses(2, "--to k.capture", "--capture NAME, which is missing")
  refuses(2, "--capture k:0 --to k.capture", "counted from 1")
  refuses(1, "--capture k --to notes.txt", "not a capture")
  refuses(1, "--capture k --to none/k.capture", "No such file")
  T.equal(T.run(folder, "ls").out, "notes.txt\n")
end)

T.test("an earlier capture stays if the program gives no new one", function()
  local folder = T.folder { ["k.capture"] = T.read(TWICE) }
  local run = T.expect(1, folder, "$CULUA profile --capture ns::k --to k.capture -- true")
  T.contains(run.out .. run.err, "no kernel with 'ns::k' in its name was launched")
  T.equal(T.read(folder .. "/k.capture"), T.read(TWICE))
  T.equal(T.run(folder, "ls").out, "k.capture\n")
end)

T.test("the observer saves the N-th launch, and leaves its own copies out of the report", function()
  local fake = T.program:gsub("[^/]*$", "simulator/cupti")
  T.luaunit.skipIf(not core.toolkit_program "nvcc", "needs nvcc")
  T.luaunit.skipIf(not core.stat(fake .. "/libcupti-fake.so"), "needs `make simulator`")
  local fixture = files.split(T.read(INCREMENT))
  local folder = T.folder { cubin = fixture.cubin }
  local function capture(wanted)
    local command = "SIMULATED_CUBIN=cubin LD_LIBRARY_PATH=%s $CULUA profile --arch sm_90 --flag=-lcupti-fake \z
      --flag=-L%s --format json --capture %s --to k.capture %s/tests/capture/plain.cu"
    local run = T.expect(1, folder, command:format(T.quote(fake), T.quote(fake), wanted, T.quote(T.root)))
    T.equal(run.out, "2000\n")
    return T.decode(run.err:match "([^\n]*)\n$")
  end
  local report = capture "CREM:4"
  T.equal({ report.capture.kernel, report.capture.file }, { "increment", "k.capture" }) -- kept, unverified
  T.equal(T.column(report.copies, "count"), { 1, 1 })
  T.equal({ report.kernels[1].symbol, report.kernels[1].longest_launch }, { fixture.symbol, 1 })
  local saved = files.split(T.read(folder .. "/k.capture"))
  for _, part in ipairs { "symbol", "cubin", "parameters" } do
    T.equal(saved[part], fixture[part])
  end
  T.equal({ saved.before[#saved.before], saved.after[#saved.after] }, { fixture.before[2], fixture.after[2] })
  T.contains(capture("increment:6").capture.refusal, "launched 'increment' only 5 times")
end)
