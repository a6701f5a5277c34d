local T = require "support"
local test, equal, fails, ONE = T.test, T.equal, T.fails, T.ONE

test("a fault is an error that names the launch, and the next launch works", function()
  local b, host, stream = gpu.zeros("int", 4), gpu.pinned("int", 4):fill(7), gpu.stream()
  local line = debug.getinfo(1, "l").currentline + 1
  T.kernel "poke"(ONE)(b, T.FAR)
  fails(function() b:read() end, "kernel 'poke', launched at ", "test_faults.lua:" .. line, "illegal memory access")
  fails(function() b:read() end, "lost", "a fault")
  fails(function() T.kernel "poke"(ONE)(b, 0) end, "argument 1 (x)", "lost")
  T.kernel "add" { threads = 4, stream = stream }(4, host, 1)
  equal(host:read(), { 8, 8, 8, 8 })
end)

test("with several launches queued, the candidates are listed", function()
  local b = gpu.zeros("int", 4)
  fails(function()
    T.kernel "add"(ONE)(1, b, 1)
    T.kernel "poke"(ONE)(b, T.FAR)
    gpu.sync()
  end, "kernel 'add'", "kernel 'poke'", "--sanitize")
end)

test("asserts and traps are faults", function()
  local line = debug.getinfo(1, "l").currentline + 3
  local k = gpu.kernel [[
    __global__ void picky(int value) {
      assert(value != 1);
      if (value == 2) __trap();
    }]]
  fails(function()
    gpu.time(function() k(ONE)(1) end)
  end, "picky", "assert", "test_faults.lua:" .. line, "value != 1")
  fails(function()
    gpu.bench(function() k(ONE)(2) end)
  end, "picky", "faulted")
  fails(function()
    gpu.loop(1e5, function(i) k(ONE)(i == 500 and 2 or 0) end)
    gpu.sync()
  end, "picky", "faulted")
  T.between(gpu.bench(function() k(ONE)(0) end, { samples = 3 }).median, 1e-9, 1)
end)

test("a fault that the script never waited for is reported at exit", function()
  for _, ending in ipairs { "", "os.exit(true)" } do
    local result = T.script(1, T.PRELUDE .. '\nK.poke(ONE)(gpu.zeros("int", 1), 1 << 40)\n' .. ending)
    T.contains(result.err, "kernel 'poke', launched at s.lua:2")
  end
end)

test(
  "--timeout stops a kernel outside a sweep too",
  function()
    T.contains(T.script(1, T.PRELUDE .. "K.spin(ONE)(15)", "--timeout 0.2").err, "kernel 'spin'", "timeout of 0.2 s")
  end
)

-- Starts the script, waits until it has printed, signals it, and says which of its workers are left.
local function signal(name, text)
  return T.run(T.folder { ["s.lua"] = T.PRELUDE .. text }, [[
    mkfifo pipe; env --default-signal=INT "$CULUA" --device $DEVICE s.lua >pipe & pid=$!
    exec 3<pipe; read -r line <&3; sleep 0.3
    workers=$(cat /proc/$pid/task/*/children); [ -n "$workers" ] || echo "no workers"
    kill -]] .. name .. [[ $pid; cat <&3; wait $pid; status=$?
    for try in $(seq 100); do
      left=$(for w in $workers; do grep -s '^State:.[^Z]' /proc/$w/status; done); [ -n "$left" ] || break; sleep 0.05
    done
    echo "left: $left."; exit $status]])
end

test("Ctrl-C stops a running kernel, and prints the rows so far", function()
  local result = signal(
    "INT",
    [[gpu.sweep { axes = { t = { 1e-6, 15, 16 } }, samples = 3,
    run = function(p) if p.t == 15 then print "now" end K.spin(ONE)(p.t) end }]]
  )
  equal(result.status, 130)
  T.contains(result.out, "1e-06", "stopped after 1 of 3 points", "left: .")
  T.contains(result.err, "kernel 'spin'", "interrupted")
end)

test("pcall cannot swallow Ctrl-C", function()
  local result = signal("INT", 'print "now" while true do pcall(function() while true do end end) end')
  equal({ result.status, result.out }, { 130, "left: .\n" })
end)

test("no worker outlives a killed program", function()
  local result = signal("KILL", 'K.spin(ONE)(15) print "now" gpu.sync()')
  equal({ result.status, result.out }, { 137, "left: .\n" })
end)

test("without a GPU there is one message, and no numbers", function()
  local result = T.expect(1, T.root, "CUDA_VISIBLE_DEVICES= $CULUA scripts/saxpy.lua")
  equal(result.out, "")
  T.matches(result.err, "^culua: [^\n]*no GPU[^\n]*%-%-device cpu\n$")
  result = T.expect(1, T.root, [[CUDA_VISIBLE_DEVICES= $CULUA -e 'gpu.sweep { axes = { a = { 1, 2 } }, run = print }']])
  T.matches(result.out .. result.err, "^culua: [^\n]*no GPU[^\n]*\n$")
end)

T.gpu_test("--sanitize gives the source line and the thread of a bad access", function()
  T.need_sanitizer(true)
  local result = T.script(
    1,
    [==[local k = gpu.kernel [[
    __global__ void over(int *x) {
      x[threadIdx.x] = 1;
    }]]
    k { grid = 1, block = 33 }(gpu.alloc("int", 32))]==],
    "--sanitize"
  )
  T.contains(result.err, "Invalid __global__ write", "s.lua:3", "thread (32,0,0)")
end)

T.gpu_test("ncu follows into the worker, and the gate lets it through", function()
  T.need "ncu"
  local folder =
    T.folder { ["s.lua"] = T.PRELUDE .. "print(gpu.bench(function() K.spin(ONE)(1e-5) end, { samples = 3 }))" }
  local result =
    T.expect(0, folder, "timeout 100 ncu --clock-control none -k spin --metrics gpu__time_duration.sum $CULUA s.lua")
  T.contains(result.out, "gpu__time_duration.sum", "3 samples")
end)

test("a clean-up that fails does not hide why the work failed, unless it finds a crash", function()
  T.need "cc"
  local folder = T.folder {
    ["main.c"] = [[
      #include "host/base/failure.c"
      static void show(bool ok) { printf("%s ", ok ? "ok" : failure()->message); }
      int main(void) {
        show(AND_CLEAN_UP(true, true));
        show(AND_CLEAN_UP(true, fail(FAILURE_ERROR, "clean-up")));
        show(AND_CLEAN_UP(fail(FAILURE_MEMORY, "work"), true));
        show(AND_CLEAN_UP(fail(FAILURE_MEMORY, "work"), fail(FAILURE_ERROR, "clean-up")));
        show(AND_CLEAN_UP(fail(FAILURE_MEMORY, "work"), fail(FAILURE_FAULT, "clean-up")));
        show(AND_CLEAN_UP(fail(FAILURE_FAULT, "work"), fail(FAILURE_FAULT, "clean-up")));
      }]],
  }
  local result = T.expect(0, folder, "cc -I " .. T.quote(T.root) .. " main.c && ./a.out")
  equal(result.out, "ok clean-up work work clean-up work ")
end)
