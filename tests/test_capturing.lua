-- Captures launches of real programs on a GPU, and replays them. test_captures.lua has what needs no GPU.
local T = require "support"
local core = require "culua.core"
local util = require "culua.util"

local programs = util.memoized(function(words)
  local nvcc, path = core.toolkit_program "nvcc", T.folder() .. "/program"
  T.luaunit.skipIf(not nvcc, "needs nvcc")
  T.expect(0, T.root, ("%s -arch=%s -o %s tests/capture/%s"):format(T.quote(nvcc), gpu.device.arch, path, words))
  return path
end)

-- Returns the file's path, and all that was printed.
local function capture(status, program, wanted, argument)
  local folder = T.folder()
  local command = "$CULUA profile --capture %s --to k.capture -- %s %s"
  local run = T.expect(status, folder, command:format(wanted, programs[program], argument or ""))
  T.equal(T.run(folder, "ls | grep -c partial").out, "0\n")
  return folder .. "/k.capture", run.out .. run.err
end

local function open_exact(name, wanted)
  local path, printed = capture(0, "reach.cu", wanted or name, name)
  T.contains(printed, "cudaSuccess", "bit for bit")
  local c = gpu.capture(path)
  T.equal(c.difference, nil)
  return c, printed
end

local function assert_replays(c)
  T.fails(function() c:expect() end, "differ")
  c:run()
  T.equal(c:expect(), true)
end

local function refuse(name, status, program)
  local path, printed = capture(status or 1, program or "reach.cu", name, name)
  T.equal(io.open(path), nil)
  return T.contains(printed, "Cannot capture " .. name)
end

T.gpu_test("the N-th launch, with the memory that it found", function()
  local path, printed = capture(0, "plain.cu", "increment:4")
  T.contains(printed, "2000\n", "Captured increment in k.capture")
  local c <close> = gpu.capture(path)
  T.equal({ c.name, c.grid, c.block, c.shared, c.args[2] }, { "increment", { 1, 1, 1 }, { 1, 1, 1 }, 0, 2 })
  T.equal(c.args[1]:read(), { 0, 0, 3, 0, 0, 0, 0, 0 })
  assert_replays(c)
  T.contains(select(2, capture(1, "plain.cu", "increment:6")), "launched 'increment' only 5 times")
  T.contains(select(2, capture(1, "plain.cu", "thrice")), "no kernel with 'thrice' in its name")
end)

T.gpu_test("two are open at once, and both outlive a fault in a sweep", function()
  local c <close> = gpu.capture((capture(0, "plain.cu", "twice")))
  local other <close> = open_exact("variables", "variables:2")
  local scale, poke = T.kernel "scale", T.kernel "poke"
  T.between(gpu.bench(function() c:run() end).median, 1e-7, 1e-4)
  for _, mode in ipairs { "cold", "wall" } do
    local results = T.sweep {
      axes = { how = { "program", "crash", "mine", "wrong", "idle" } },
      baseline = { how = "program" },
      mode = mode,
      samples = 3,
      run = function(p)
        if p.how == "program" then return c:run() end
        if p.how == "crash" then return poke(T.ONE)(c.args[3]:view "int", T.FAR) end
        local n, x, y = table.unpack(c.args)
        scale { grid = c.grid, block = c.block }(p.how == "idle" and 0 or n, p.how == "wrong" and 3 or 2, x, y)
      end,
      check = function() return c:expect() end,
    }
    T.equal(T.column(results.rows, "status"), { "ok", "fault", "ok", "wrong", "wrong" })
  end
  assert_replays(other)
  c:reset()
  T.equal(gpu.trace(function() c:run() end)[1].name, "twice")
  gpu.loop(5, function() c:run() end)
  T.equal(c:expect(), true)
end)

T.gpu_test("variables, constants, and what a variable points to", function()
  local c <close> = open_exact("variables", "variables:2")
  local total = c.kernel.module:symbol("total"):view "float"
  T.equal(total[10], 30)
  assert_replays(c)
  T.equal(total[10], 60)
end)

T.gpu_test("an argument that points to a variable", function()
  local c <close> = open_exact "addressed"
  assert_replays(c)
  T.equal(c.args[1][10], 21)
end)

T.gpu_test("pointers in a struct, and stored in memory", function()
  local c <close> = open_exact "linked"
  T.equal(tostring(c.args[1]), "16 opaque bytes")
  T.crash()
  local mine = gpu.kernel [[
struct Node { Node *next; float *values; };
__global__ void mine(Node node, float *sum) {
  for (;; node = *node.next) { sum[threadIdx.x] += node.values[threadIdx.x]++; if (!node.next) return; }
}]]
  mine(c.launch)(table.unpack(c.args))
  T.equal(c:expect(), true)
  T.equal(c.args[2][10], 50)
end)

for name, what in pairs {
  pooled = "memory from cudaMallocAsync",
  mapped = "an array across two mappings",
  pinned = "pinned memory",
  raced = "memory that another thread keeps changing",
  cooperating = "a cooperative launch with much shared memory",
  textured = "textures",
} do
  T.gpu_test(what, function()
    local c <close> = open_exact(name)
    assert_replays(c)
    T.crash()
    assert_replays(c)
  end)
end

T.gpu_test("a kernel of the very name wins, and a failed launch does not count", function()
  local path, printed = capture(3, "reach.cu", "add", "add")
  T.contains(printed, "Captured add in", "bit for bit")
  local c <close> = gpu.capture(path)
  T.equal(c.block, { 256, 1, 1 })
end)

T.gpu_test("atomics on floats say by how much they differ", function()
  local path, printed = capture(0, "reach.cu", "atomics", "atomics")
  T.contains(printed, "as rounding does: 1 value of float in argument 2, by up to")
  local c
  T.contains(T.warnings(function() c = gpu.capture(path) end), "as rounding does")
  c:run()
  T.equal(c:expect { rtol = 1e-3 }, true)
  c:free()
end)

T.gpu_test("verifying prints nothing", function()
  local c <close>, printed = open_exact "printing"
  T.equal(select(2, printed:gsub("from the kernel", "")), 1)
  T.equal(c.args[1][1], 1)
end)

T.gpu_test("refuses a graph's launch", function() T.contains(refuse "graphed", "inside graphs", "cudaSuccess") end)
T.gpu_test("refuses a surface", function() T.contains(refuse "surfaced", "uses a surface") end)
T.gpu_test("refuses a stored variable", function() T.contains(refuse "aliased", "changes the variable total") end)
T.gpu_test("refuses a disguised pointer", function() T.contains(refuse "disguised", "replay faults", "disguise") end)
T.gpu_test("refuses the heap", function() T.contains(refuse("heaped", 1, "reach.cu -DWITH_HEAP"), "calls malloc") end)
T.gpu_test(
  "refuses a launch that faults",
  function()
    T.contains(refuse("faulting", 3), "the kernel failed, with CUDA_ERROR_ILLEGAL_ADDRESS", "cudaErrorIllegalAddress")
  end
)
