local T = require "support"
local test, equal = T.test, T.equal

test("100 faults, hangs and killed workers leave every good row right, and nothing behind", function()
  local folder = T.folder {
    ["s.lua"] = T.PRELUDE
      .. [==[
    local function shell(command) local pipe <close> = io.popen(command) return pipe:read "a" end
    local function holdings()
      collectgarbage()
      gpu.zeros("int", 1):free()
      local free = gpu.free_memory()
      return shell [[ls -l /proc/$PPID/fd | grep -vc pipe:; grep -c memfd /proc/$PPID/maps; wc -w </proc/$PPID/task/$PPID/children]], free
    end
    local TROUBLE = { "fault", "fault", "fault", "hang", "kill" }
    local function sweep(points)
      return gpu.sweep {
        axes = { i = gpu.range(1, points) }, samples = 3, timeout = 0.25, mode = "warm",
        common = function() return gpu.random("int", 1000, { max = 9 }) end,
        setup = function(p, x)
          local trouble = p.i % 2 == 0 and TROUBLE[p.i // 2 % 5 + 1]
          if trouble == "kill" then shell [[for p in $(cat /proc/$PPID/task/$PPID/children); do [ $p = $$ ] || kill -9 $p; done]] end
          return { x = x, before = x:sum(), trouble = trouble }
        end,
        run = function(p, d)
          K.add { threads = 1000 }(1000, d.x, p.i)
          if d.trouble == "fault" then K.poke(ONE)(d.x, 1 << 40) elseif d.trouble == "hang" then K.spin(ONE)(15) end
        end,
        check = function(p, d) return d.x:sum() == d.before + 1000 * p.i end,
      }
    end
    sweep(1)
    local held, free = holdings()
    for _, row in ipairs(sweep(200).rows) do
      local trouble = row.params.i % 2 == 0 and TROUBLE[row.params.i // 2 % 5 + 1]
      assert(row.status == (trouble == "hang" and "timeout" or trouble and "fault" or "ok"), row.params.i .. row.status .. tostring(row.message))
    end
    local held_after, free_after = holdings()
    assert(held_after == held, held .. held_after)
    assert(free_after >= free - (16 << 20), "device memory was left behind")
    io.stderr:write "all well"]==],
  }
  equal(T.expect(3, folder, "mkdir tmp; TMPDIR=$PWD/tmp culua s.lua").err, "all well")
  equal(T.expect(0, folder, "ls tmp").out, "")
end)

test("cycles of making and dropping every kind of object give all device memory back", function()
  local function cycle(count)
    for i = 1, count do
      local b, stream = gpu.alloc("int", 1000 + i), gpu.stream()
      T.kernel "add" { grid = 1, block = 1, stream = stream }(1, b, 1)
      gpu.event():record(stream)
      if i % 100 == 0 then gpu.pinned("int", 1000 + i):copy(b) end
      if i % 2 == 0 then b:free() end
    end
    collectgarbage()
    return gpu.free_memory(), require("culua.core").count_buffers()
  end
  local free, buffers = cycle(1000)
  local free_after, buffers_after = cycle(3000)
  equal(buffers_after, buffers)
  T.between(free_after, free - (T.on_gpu and 64 << 20 or 0), math.huge)
end)

T.gpu_test("explanations, counters, traces and faults in turn give the same counts each time", function()
  local out = T.script(0, T.PRELUDE .. [[
    for round = 1, 5 do
      local x = gpu.zeros("int", 1 << 24)
      local function work() K.add { threads = #x }(#x, x, 1) end
      local e = gpu.explain(work)
      if table.concat(e.notes):find "no permission" then return print "refused" end
      local counted = gpu.bench(work, { samples = 2, counters = { "dram_bytes" } }).counters.dram_bytes
      local function is_near(bytes) return bytes > 4 * #x and bytes < 10 * #x end
      print(e.is_complete, e.bound, e.kernels[1].sectors, is_near(e.kernels[1].dram_bytes), is_near(counted))
      assert(#gpu.trace(work) == 1 and x:sum() == 3 * #x)
      if round == 3 then assert(not pcall(gpu.explain, function() K.poke(ONE)(x, 1 << 40) end)) end
    end]]).out
  T.luaunit.skipIf(out == "refused\n", "needs permission to read counters")
  T.matches(out, "^true\t%a+\t4194304[.0]*\ttrue\ttrue\n")
  equal(out, out:match "[^\n]*\n":rep(5))
end)

T.gpu_test("a capture that is opened and freed many times gives its memory and its addresses back", function()
  T.luaunit.skipIf(gpu.device.arch ~= "sm_90", "the fixture is for sm_90")
  local function cycle(count)
    for _ = 1, count do
      local c <close> = gpu.capture(T.root .. "/tests/fixtures/twice.capture")
      c:run()
      equal(c:expect(), true)
    end
    collectgarbage()
    return require("culua.core").count_buffers()
  end
  equal(cycle(1), cycle(30))
end)

test("a signal at any moment ends the run cleanly", function()
  local folder = T.folder {
    ["s.lua"] = T.PRELUDE .. [[
    gpu.sweep { axes = { i = gpu.range(1, 1e5) }, samples = 3, setup = function() return gpu.zeros("int", 1000) end,
      run = function(_, x) K.add { threads = 1000 }(1000, x, 1) end }]],
  }
  math.randomseed(5)
  for _, signal in ipairs { "INT", "INT", "INT", "INT", "INT", "TERM", "HUP" } do
    local result = T.run(
      folder,
      ("rm -f r; timeout --preserve-status -k 20 -s %s %.3f $CULUA --device $DEVICE s.lua --out r >/dev/null"):format(
        signal,
        math.random() ^ 2 + 0.005
      )
    )
    equal(result.status, ({ INT = 130, TERM = 143, HUP = 129 })[signal], result.err)
    T.expect(0, folder, "! test -s r || $CULUA report r")
  end
end)

test("a killed compiler is an error, and the next compile works", function()
  local result = T.script(
    0,
    [[
    gpu.zeros("int", 1)
    local killer <close> = io.popen "sleep 0.15; for t in /proc/$PPID/task/*; do [ $t = /proc/$PPID/task/$PPID ] || kill -9 $(cat $t/children); done 2>&1"
    print(pcall(gpu.kernel, "#include <curand_kernel.h>\n#include <cub/block/block_scan.cuh>", { cache = false }))
    killer:read "a"
    print(gpu.kernel("__global__ void k() {}", { cache = false }).name)]]
  )
  T.matches(result.out, "^false[^\n]*the compiler was killed by signal 9[^\n]*\nk\n$")
end)

test("a compiler that dies before it has read its job is replaced", function()
  local result = T.script(
    0,
    [[
    gpu.kernel("__global__ void first() {}", { cache = false })
    local killer <close> = io.popen [=[
      idle=$(for t in /proc/$PPID/task/*; do [ $t = /proc/$PPID/task/$PPID ] || cat $t/children; done)
      kill -STOP $idle; echo $idle; sleep 0.5; kill -9 $idle]=]
    assert(killer:read "l":find "%d")
    print(gpu.kernel("__global__ void k() {}", { cache = false }).name)]]
  )
  equal(result.out, "k\n")
end)
