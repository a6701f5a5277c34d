-- --sanitize: each kind of mistake is named with its kernel and line, and correct kernels are left alone.
local T = require "support"
local equal = T.equal

local MISTAKES = T.root .. "/tests/programs/mistakes.cu"

local test = T.test

local function sanitized(status, script, device)
  T.need_sanitizer((device or T.device) ~= "cpu")
  local folder = T.folder { ["s.lua"] = script }
  return T.expect(status, folder, ("$CULUA --device %s --sanitize s.lua"):format(device or T.device))
end

local function marked_line(kernel)
  local above = T.read(MISTAKES):match("^(.-)// " .. kernel .. "\n")
  return select(2, above:gsub("\n", "")) + 1
end

-- All in one script, which must therefore get over each.
local function expect_findings(findings, device)
  local script = ("local m = gpu.module(gpu.source %q)\n"):format(MISTAKES)
  for kernel in pairs(findings) do
    script = script
      .. ([[print(select(2, pcall(function()
        m:kernel %q { grid = 1, block = 64, shared = 16 }(gpu.zeros("int", 64), gpu.alloc("int", 64))
        gpu.sync() end)))
      ]]):format(kernel)
  end
  local out = sanitized(0, script, device).out
  for kernel, finding in pairs(findings) do
    local said = out:match("kernel '" .. kernel .. "', launched at s.lua:%d+, faulted: ([^\n]*)")
    T.luaunit.assertEquals(said, ("%s at mistakes.cu:%d"):format(finding, marked_line(kernel)), kernel .. "\n" .. out)
  end
end

test("stray accesses are found", function()
  local findings = {}
  for name in ("reads_past_end writes_before_start adds_past_end stores_vector_past_end misaligns"):gmatch "%S+" do
    findings[name] = "a stray access"
  end
  findings.overruns_shared = "a stray access"
  expect_findings(findings)
end)

test("races in shared memory, reads of unwritten memory and bad masks are found", function()
  expect_findings {
    forgets_barrier = "a shared-memory race",
    sums_without_waiting = "a shared-memory race",
    accumulates = "a read of unwritten memory",
    omits_own_lane = "a bad barrier",
  }
end)

T.cpu_test("the CPU device also finds global races, unwritten shared memory and skipped barriers", function()
  expect_findings({
    forgets_atomic = "a global-memory race",
    forgets_syncwarp = "a shared-memory race",
    overwrites = "a global-memory race",
    counts_from_garbage = "a read of unwritten memory",
    skips_barrier = "a bad barrier",
    waits_for_absent_lane = "a bad barrier",
    overruns_dynamic = "a stray access",
    splits_barrier = "a bad barrier",
  }, "cpu")
end)

T.cpu_test("a barrier does not order blocks, and nor does an atomic without a fence", function()
  local result = sanitized(
    1,
    [==[local k = gpu.kernel [[__global__ void total(int *partial, unsigned *done) {
      partial[blockIdx.x] = 1;
      __syncthreads();
      if (atomicAdd(done, 1) == 1) partial[2] = partial[0] + partial[1];
    }]]
    k { grid = 2, block = 1 }(gpu.zeros("int", 3), gpu.zeros("unsigned", 1))]==],
    "cpu"
  )
  T.contains(result.err, "a global-memory race at s.lua:4", "in block (1,0,0) reads", "writes there too, at s.lua:2")
end)

test("a sweep's row is not ok, and has the script's line, also for a kernel made from a template", function()
  local result = sanitized(
    3,
    [==[local other = gpu.kernel "__global__ void other() {}"
    local text = "__global__ void turn(int *y) { __shared__ int s[64]; int t = threadIdx.x; s[t] = t; W y[t] = s[63 - t]; }"
    local results = gpu.sweep { axes = { wait = { ";", "__syncthreads();" } }, samples = 3,
      kernel = function(p) return (text:gsub("W", p.wait)) end,
      setup = function() return gpu.alloc("int", 64) end,
      run = function(_, y, k) other { grid = 1, block = 1 }() k { grid = 1, block = 64 }(y) end }
    print(results.rows[1].status, results.rows[2].status)]==]
  )
  T.contains(result.out, "fault\tok", "kernel 'turn', launched at s.lua:6, faulted: a shared-memory race at s.lua:2")
end)

test("summing and timing leave unwritten memory unwritten", function()
  local result = sanitized(1, T.PRELUDE .. [[
    local x, y = gpu.alloc("int", 4096), gpu.zeros("int", 1)
    x:slice(1, 8):fill(-1)
    x:sum()
    gpu.bench(function() K.add { threads = 8 }(8, x, 1) end, { samples = 3 })
    print(x[1])
    K.step(ONE)(x:slice(4096, 1), y)]])
  equal(result.out, "0\n")
  T.contains(result.err, "kernel 'step'", "a read of unwritten memory")
end)

test("nothing happens twice, and an assert reads as it does without", function()
  local result = sanitized(
    1,
    [==[local k = gpu.kernel [[__global__ void k(int *x) { assert(*x < 2); printf("run %d\n", ++*x); }]]
    local x = gpu.pinned("int", 1):fill(0)
    for _ = 1, 3 do k { grid = 1, block = 1 }(x) print(x[1]) end]==]
  )
  equal(result.out, "run 1\n1\nrun 2\n2\n")
  T.contains(result.err, "device assert failed", "s.lua:1")
end)

test("the REPL reports a mistake at its line, and goes on", function()
  local folder = T.folder {
    typed = 'k = gpu.kernel "__global__ void k(int *x) { x[threadIdx.x] += 1; }"\n'
      .. 'k { grid = 1, block = 4 }(gpu.alloc("int", 4))\n'
      .. 'x = gpu.zeros("int", 4) k { grid = 1, block = 4 }(x) print("sum " .. x:sum())\n',
  }
  T.need_sanitizer(T.on_gpu)
  local result = T.run(folder, "culua --sanitize -i <typed")
  T.matches(result.out .. result.err, "kernel 'k'[^\n]*a read of unwritten memory at [^\n]*:1\n")
  T.contains(result.out, "sum 4")
end)

test("correct idioms get no report", function()
  local result = sanitized(0, ("local m = gpu.module(gpu.source %q)"):format(T.root .. "/tests/programs/idioms.cu") .. [[
    local function run(name, grid, block, ...) m:kernel(name) { grid = grid, block = block }(...) end
    local ones, y, one = gpu.alloc("int", 64):fill(1), gpu.alloc("int", 64), gpu.alloc("int", 1)
    run("leaves_early", 1, 64, 40, ones, y) print(y:slice(1, 40):sum())
    run("raises_flag", 2, 64, ones, one) print(one[1])
    run("sums_in_warp", 1, 32, ones, one) print(one[1])
    run("last_block_sums", 5, 1, gpu.alloc("int", 5), one) print(one[1])
    run("multiplies_by_swapping", 2, 2, one) print(one[1])
    local minus = gpu.alloc("int", 2)
    run("writes_bytes", 1, 8, minus:view "char")
    run("gathers", 1, 1, gpu.zeros("int", 1), minus, one) print(one[1])
    run("gathers", 1, 1, gpu.zeros("int", 1), gpu.random("int", 9, { min = -1, max = -1 }), one) print(one[1])
    local padded = gpu.alloc(m:type "Padded", 4)
    run("copies_padding", 1, 4, (gpu.device.arch == "cpu" and gpu.alloc or gpu.zeros)(padded.type, 4), padded) print(padded[4].value)
    local pairs = gpu.alloc("int2", 3)
    m:kernel "uses_classes" { grid = 1, block = 3, shared = 12 }(pairs) print(pairs[1].x)
    run("uses_heap", 1, 64, y) print(y:sum())

    local links, count = gpu.alloc(m:type "Link", 4), gpu.zeros("int", 4)
    run("follows_links", 1, 4, links:fill { value = count, step = 2, unused = 7 }) print(count[1])
    links[2] = { value = count:slice(2, 2), step = 2, unused = 0 }
    run("follows_links", 1, 4, links) print(count[2])
    links = gpu.alloc(links.type, 4)
    run("makes_links", 1, 4, links, count:fill(0))
    gpu.bench(function() run("advances_links", 1, 4, links) end, { samples = 3 }) print(count:sum())

    local index = gpu.pinned("int", 1):fill(63)
    run("gathers", 1, 1, index, ones, one)
    index[1] = 0
    run("gathers", 1, 1, index, gpu.zeros("int", 1), one) print(one[1])
    index = gpu.array("int", { 0, 1 })
    gpu.bench(function() run("spoils_index", 1, 2, index, y) end, { samples = 3 }) print(index[1])]])
  equal(result.out:gsub("\n", " "), "40 1 32 10 160 -1 -1 2 5 64 8 2 4 0 1048576 ")
end)

test("the sample programs get no report", function()
  T.need_sanitizer(T.on_gpu)
  local result = T.expect(0, T.root, "culua --sanitize tests/run.lua '^programs%.'")
  T.matches(result.out, "[1-9]%d* passed, 0 failed")
end)

T.gpu_test("the checkers are not taken for another user of the GPU, and counters are refused", function()
  T.need_sanitizer(true)
  local result = sanitized(1, T.PRELUDE .. [[
    local function run() K.spin(ONE)(1e-5) end
    print(table.concat(gpu.bench(run, { samples = 3 }).flags, ","))
    gpu.bench(run, { counters = { "dram__bytes.sum" } })]])
  T.lacks(T.contains(result.out, "sanitized"), "shared")
  T.contains(result.err, "counters cannot be taken under --sanitize")
end)

T.gpu_test("without compute-sanitizer, the error says where to get it", function()
  T.luaunit.skipIf(require("culua.core").toolkit_program "compute-sanitizer", "it is installed")
  local result = T.expect(1, T.root, [[PATH= $CULUA --sanitize -e 'gpu.zeros("int", 1)']])
  T.contains(result.err, "needs compute-sanitizer, from the CUDA toolkit")
end)
