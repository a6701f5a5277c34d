local T = require "support"
local test, equal, fails, ONE = T.test, T.equal, T.fails, T.ONE

test("a trace has every kernel, copy and fill, with its shape and line", function()
  local a, b, stream = gpu.zeros("int", 1000), gpu.zeros("int", 1000), gpu.stream()
  local line = debug.getinfo(1, "l").currentline + 2
  local trace = gpu.trace(function()
    a:fill(1)
    T.kernel "add" { grid = { 4, 2 }, block = 128, stream = stream }(1000, a, 1)
    b:copy(a)
  end)
  equal(
    { T.column(trace, "kind"), T.column(trace, "name") },
    { { "fill", "kernel", "copy" }, { "fill", "add", "copy" } }
  )
  equal(
    { trace[1].start, trace[1].bytes, trace[2].grid, trace[2].block, trace[3].bytes },
    { 0, 4000, { 4, 2, 1 }, { 128, 1, 1 }, 4000 }
  )
  for i, record in ipairs(trace) do
    T.matches(record.line, "test_trace.lua:" .. line + i - 1 .. "$")
    T.between(record.duration, 1e-9, 1)
  end
  T.contains(tostring(trace), "3 records", "median", "(idle)")
end)

test("no launch is dropped, in graphs either", function()
  local b, count = gpu.zeros("int", 2), 3000
  local line = debug.getinfo(1, "l").currentline + 3
  local trace = gpu.trace(function()
    gpu.loop(count, function()
      T.kernel "add"(ONE)(1, b, 1)
      T.kernel "poke"(ONE)(b, 1)
    end)
  end)
  local rows = trace:summary()
  equal({ #trace, rows[1].count, rows[2].count, b[1] }, { 2 * count, count, count, count })
  T.matches(trace[2001].name .. trace[2001].line .. trace[2002].line, ("^add.*:%d.*:%d$"):format(line, line + 1))
  local mixed = gpu.trace(function()
    gpu.loop(1000, function() b:fill(3):slice(1, 1):copy(b:slice(2, 1)) end)
  end)
  equal({ #mixed, mixed[1999].kind, mixed[2000].kind, mixed[2000].bytes }, { 2000, "fill", "copy", 4 })
end)

test("two traces differ first where their order or shape does", function()
  local function trace_of(...)
    local blocks = { ... }
    return gpu.trace(function()
      for _, block in ipairs(blocks) do
        T.kernel "spin" { grid = 1, block = block }(0)
      end
    end)
  end
  equal(trace_of(1, 2):diff(trace_of(1, 2)), nil)
  local index, text = trace_of(1, 2, 3):diff(trace_of(1, 4, 3))
  equal(index, 2)
  T.contains(text, "block 2x1x1", "block 4x1x1")
  T.contains(select(2, trace_of(1):diff(trace_of(1, 1))), "record 2", "nothing more")
end)

test("tracing ends with an error or a fault, and works again", function()
  fails(function()
    gpu.trace(function() error "mine" end)
  end, "mine")
  fails(function()
    gpu.trace(function() T.kernel "poke"(ONE)(gpu.zeros("int", 1), T.FAR) end)
  end, "illegal memory access")
  equal(#gpu.trace(function() T.kernel "spin"(ONE)(0) end), 1)
end)

test("--trace writes the whole script's timeline", function()
  local folder = T.folder {
    ["s.lua"] = T.PRELUDE .. "\nK.spin(ONE)(0)\nprint(#gpu.trace(function() K.spin(ONE)(0) end))\nK.spin(ONE)(0)",
  }
  equal(T.expect(0, folder, "culua s.lua --trace t.json").out, "1\n")
  local events = T.decode(T.read(folder .. "/t.json")).traceEvents
  equal(
    { #events, events[2].ph, events[2].name, events[2].args.line, events[4].args.line },
    { 4, "X", "spin", "s.lua:2", "s.lua:4" }
  )
  T.between(events[3].ts, events[2].ts + events[2].dur, events[4].ts)
  T.contains(T.expect(1, folder, "culua s.lua --trace s.lua").err, "exists")
end)

test("a counter's name is checked", function()
  fails(function() gpu.bench(print, { counters = { "dram_byte" } }) end, "did you mean 'dram_bytes'")
  fails(function() gpu.bench(print, { counters = { mine = "dram_byte" } }) end, "did you mean 'dram_bytes'")
  fails(function() gpu.bench(print, { counters = { mine = 1 } }) end, "the counter mine must be a string")
  fails(function() gpu.bench(print, { counters = { dram_bytes = "dram__bytes_read.sum" } }) end, "is taken")
end)

T.gpu_test("counters and energy are taken apart from the timing, and leave one run's result", function()
  local n = 1 << 27
  local b <close> = gpu.zeros("int", n)
  local function work() T.kernel "add" { threads = n }(n, b, 1) end
  local m = gpu.bench(
    work,
    { counters = { "dram_bytes", "l2_hit_rate", "occupancy", "smsp__inst_executed.sum" }, energy = true }
  )
  gpu.expect(b, 1)
  T.near(m.counters.dram_bytes / (8 * n), 1, 0.1)
  T.between(m.counters.occupancy, 20, 100)
  T.between(m.counters["smsp__inst_executed.sum"], n / 32, n)
  T.between(m.energy / m.median, 50, 1500)
  T.near(gpu.bench(work).median / m.median, 1, 0.05)
  fails(function() gpu.bench(work, { counters = { "no__such.sum" } }) end, "no counter 'no__such.sum'")
  local counters = { "dram_bytes", read = "dram__bytes_read.sum" }
  local rows = T.sweep { axes = { i = { 1, 2 } }, run = work, counters = counters }.rows
  T.near(rows[2].metrics.dram_bytes / (8 * n), 1, 0.1)
  T.near(rows[2].metrics.read / (4 * n), 1, 0.1)
end)

T.gpu_test("another process on the GPU is flagged", function()
  gpu.zeros("int", 1)
  T.contains(T.script(0, T.PRELUDE .. "print(gpu.bench(function() K.spin(ONE)(0) end))").out, "shared GPU")
  T.contains(T.expect(0, "/", "$CULUA doctor").out, "1 other process")
end)

test("doctor runs a kernel, or gives the remedy", function()
  T.matches(T.expect(0, "/", "$CULUA doctor --device $DEVICE").out, "ok +NVRTC.*watchdog.*memory.*ok +kernel +ran in")
  T.matches(T.expect(1, "/", "CUDA_VISIBLE_DEVICES= $CULUA doctor").out, "FAILED +device +no GPU.*%-%-device cpu")
  T.matches(T.expect(1, "/", "CULUA_CUDA=/nowhere $CULUA doctor").out, "FAILED +NVRTC.*set CULUA_CUDA")
end)

T.gpu_test("traces and counters can follow each other in any order, with graphs between", function()
  local x, name = gpu.zeros("int", 1024), "smsp__inst_executed.sum"
  local function work() T.kernel "add" { threads = #x }(#x, x, 1) end
  local function loop() gpu.loop(500, work) end
  local function count() return gpu.bench(work, { samples = 2, counters = { name } }).counters[name] end
  local instructions = count()
  for _ = 1, 2 do
    equal({ #gpu.trace(loop), #gpu.trace(loop) }, { 500, 500 })
    loop()
    equal({ count(), count() }, { instructions, instructions })
  end
  gpu.expect(x, 1 + 2 * 1502)
end)

T.gpu_test("hundreds of traces use no more device memory than a few dozen", function()
  local script = T.PRELUDE .. [[
    local x = gpu.zeros("int", 1)
    local function free_after(traces)
      for _ = 1, traces do assert(#gpu.trace(function() K.add(ONE)(1, x, 1) end) == 1) end
      gpu.time(function() K.add(ONE)(1, x, 1) end)
      return gpu.free_memory()
    end
    print(free_after(40) - free_after(300), x[1])]]
  local lost, runs = T.script(0, script).out:match "(%S+)%s+(%S+)"
  T.between(tonumber(lost), -math.huge, 16 << 20)
  equal(runs, "342")
end)
