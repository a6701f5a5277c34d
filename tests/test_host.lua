-- module:host.
local T = require "support"
local equal = T.equal

local function on_simulator(script, status)
  T.luaunit.skipIf(not require("culua.core").toolkit_program "nvcc", "needs nvcc")
  local source = ("gpu.source(%q)"):format(T.root .. "/tests/programs/host_only.cu")
  local prelude = ('local m = gpu.module(%s, { flags = "-Xlinker --wrap=cudaGetLastError" }) '):format(source)
    .. "local function try(f, ...) print(select(2, pcall(f, ...))) end "
  -- AddressSanitizer would put its own report in the place of a crash or an exit.
  local quiet = "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0:handle_segv=0"
  return T.simulate(status or 0, {}, "s.lua", prelude .. script, quiet).out
end

T.test("arguments and results of every kind cross intact", function()
  local out = on_simulator [[
    print(m:host "mix"(-3, 60000, 0.5, 1 << 40, 0.25, { first = 2, second = 8 }) == 60013.75 + 2 ^ 40)
    print(m:host "halve"(3), m:host "negate"(7), m:host "is_odd"(3), m:host "mix")
    m:host "say"(4)
    local x = gpu.pinned("int", 2):fill(5)
    gpu.sync()
    gpu.loop(100, function() m:host "increment"(x, 1) end)
    print(x[1], x[2], select("#", m:host "give_error"(0)))]]
  T.contains(out, "true\n1.5\t-7\ttrue\tmix(signed char a, ", "said 4\n5\t105\t0\n")
end)

T.test("mistakes in a call are named", function()
  T.contains(
    on_simulator [[
      try(m.host, m, "halv")
      try(m.host, m, "by_value")
      try(m:host "halve")
      try(m:host "increment", gpu.zeros("float", 1), 0)
      try(m:host "give_error", 1)]],
    "no host function 'halv'; did you mean 'halve'?",
    "cannot call by_value: ",
    "halve(float x) takes 1 argument, got 0",
    "increment: argument 1 (x): expected int *, got a buffer of float",
    "returned cudaErrorInvalidValue"
  )
end)

T.test("a crash, an exception, exit and a hang are faults, and the function works again afterwards", function()
  T.contains(
    on_simulator([[
      for how = 0, 2 do try(m:host "misbehave", how) end
      local row = gpu.sweep { axes = { how = { 3 } }, timeout = 0.2, run = function() m:host "misbehave"(3) end }.rows[1]
      print(row.status, m:host "halve"(8))]], 3),
    "host function 'misbehave', called at s.lua:1, ended with its worker, which was killed by signal 11",
    "no such luck",
    "status 7",
    "timeout\t4.0"
  )
end)

T.test("a bench of one that queues nothing includes the host's time, and leaves one run's result", function()
  local out = on_simulator [[
    local x = gpu.pinned("int", 2):fill(5)
    local measurement = gpu.bench(function() m:host "increment"(x, 0) end, { samples = 3 })
    print(x[1], table.concat(measurement.flags, ", "))]]
  T.matches(out, "^6\t.*host time")
end)

T.cpu_test("the CPU device says that they need a GPU", function()
  local folder = T.folder { ["s.lua"] = T.PRELUDE .. 'K.module:host "f"' }
  T.contains(T.expect(1, folder, '"$CULUA" --device cpu s.lua').err, "host functions need a GPU")
end)

-- In a process of its own, since host functions change the worker's default stream.
local function on_gpu(script)
  T.luaunit.skipIf(not require("culua.core").toolkit_program "nvcc", "needs nvcc")
  local prelude = ("local m = gpu.module(gpu.source(%q)) "):format(T.root .. "/tests/programs/launchers.cu")
    .. 'local add, spin = m:kernel "add", m:kernel "spin" m:host "set_amount"(3) '
    .. "local function try(f, ...) print(select(2, pcall(f, ...))) end "
  return T.script(0, prelude .. script).out
end

T.gpu_test("each habit is timed in its own way, from the same memory", function()
  local out = on_gpu [[
    local function bench(name, ...)
      local x, rest = gpu.zeros("int", 1000), { ... }
      local found = gpu.bench(function() m:host(name)(1000, x, table.unpack(rest)) end, { samples = 5 })
      local flags = table.concat(found.flags, ",")
      print(name, x:sum(), found.graph, flags:match "uncaptured" or flags:match "host time" or flags:match "ungated")
    end
    bench("add_on_stream", 1) bench("add_on_stream", 2) bench("add_by_default", 1) bench("add_by_default", 2)
    bench "add_through_scratch"
    local ours = gpu.bench(function() spin { grid = 1, block = 1 }(200000) end).median
    print(math.abs(gpu.bench(function() m:host "spin_by_default"(200000) end).median / ours - 1) < 0.5)]]
  equal(
    out,
    "add_on_stream\t3000\tfalse\tnil\nadd_on_stream\t6000\ttrue\tnil\nadd_by_default\t3000\tfalse\tnil\n"
      .. "add_by_default\t6000\tfalse\tuncaptured\nadd_through_scratch\t3000\tfalse\thost time\ntrue\n"
  )
end)

T.gpu_test("cuBLAS's split product, which records an event, is timed as a graph in every mode", function()
  local out = on_gpu(([[
    local gemm = gpu.module(gpu.source "%s/kernels/examples/cublas_gemm.cu", { flags = "-lcublas" }):host "float_gemm"
    local a = gpu.zeros("float", 256 * 256):fill(2)
    for _, mode in ipairs { "cold", "warm", "batch", "sustained" } do
      local c = gpu.alloc("float", #a)
      local found = gpu.bench(function() gemm(256, a, a, c) end, { mode = mode, max_time = 0.05 })
      print(c:min(), c:max(), found.graph or found.operations == 1)
    end]]):format(T.root))
  equal(out, ("1024.0\t1024.0\ttrue\n"):rep(4))
end)

T.gpu_test("kernels, symbols and host functions share variables and order, also in loops and traces", function()
  local out = on_gpu [[
    local x = gpu.zeros("int", 10)
    add { threads = 10 }(10, x)
    m:symbol "amount":fill(10)
    gpu.loop(200, function() m:host "add_by_default"(10, x, 1) add { threads = 10 }(10, x) end)
    print(x[1])
    local records = gpu.trace(function() x:fill(0) m:host "add_on_stream"(10, x, 2) add { threads = 10 }(10, x) end)
    for _, record in ipairs(records) do print(record.name, record.line) end]]
  equal(out, "4003\nfill\ts.lua:6\nadd\ts.lua:6\nadd\ts.lua:6\nadd\ts.lua:6\n")
end)

T.gpu_test("an ignored launch error, a loose kernel, an overrun and a reset are errors", function()
  T.contains(
    on_gpu [[
      try(m:host "launch_too_wide")
      try(gpu.bench, function() m:host "spin_loosely"() end)
      local x = gpu.zeros("int", 10)
      try(function() m:host "add_by_default"(11, x, 1) gpu.sync() end)
      try(m:host "reset")
      m:host "set_amount"(4)
      print("then", m:symbol "amount"[1])]],
    "a CUDA call or launch in the host function failed with cudaErrorInvalid",
    "non-blocking stream of its own",
    "host function 'add_by_default', called at s.lua:4, wrote past the end of argument 2",
    "it reset the device",
    "then\t4"
  )
end)
