-- Surplus arguments, limits, kernels' printing, and where errors say that they came from.
local T = require "support"
local test, equal, fails, ONE = T.test, T.equal, T.fails, T.ONE

test("every function of the manual refuses a surplus argument", function()
  local kernel = T.kernel "add"
  local objects = {
    Buffer = gpu.zeros("int", 1),
    Capture = require("culua.capture").methods, -- an open one needs a GPU
    Event = gpu.event(),
    Kernel = kernel,
    Module = kernel.module,
    Opaque = require("culua.core").opaque "bytes",
    Results = T.sweep { samples = 1, run = function() T.kernel "spin"(ONE)(0) end },
    Stream = gpu.stream(),
    Trace = gpu.trace(function() end),
  }
  local count = 0
  local api = T.read(T.root .. "/bindings/culua/gpu/api.lua")
  for owner, name, list in api:gmatch "\nfunction (%a+)[.:]([%w_]+)(%b())" do
    local object = owner ~= "gpu" and assert(objects[owner], owner) or nil
    local arguments, most = { object }, select(2, list:gsub("[%w_]+", ""))
    for _ = 0, most do
      arguments[#arguments + 1] = 64
    end
    local message = fails(function() (object or gpu)[name](table.unpack(arguments)) end, name .. " takes ")
    T.contains(message, most == 0 and "no arguments" or "at most " .. most)
    count = count + 1
  end
  T.between(count, 45, 200)
  equal(#gpu.zeros("float", 2, nil), 2)
end)

test("an endless recording is refused, and nothing of it runs", function()
  local x = gpu.zeros("int", 1)
  local launch = T.kernel "add"(ONE)
  fails(function()
    gpu.bench(function()
      while true do
        launch(1, x, 1)
      end
    end)
  end, "more than can be replayed", "2000000 operations")
  equal(x[1], 0)
end)

test("an error inside a timed function keeps its traceback", function()
  for _, call in ipairs { "gpu.bench(outer)", "gpu.time(outer)", "gpu.loop(20, outer)", "gpu.trace(outer)" } do
    local script = "local function inner() error 'deep' end\nlocal function outer()\n  inner()\nend\n" .. call
    T.contains(T.script(1, script).err, "s.lua:1: deep", "called from s.lua:3", "called from s.lua:5")
  end
end)

local SAY = "gpu.kernel [[__global__ void say() { printf(\"%d\\n\", blockIdx.x * blockDim.x + threadIdx.x); }]]"

test("all that kernels print arrives", function()
  local out = T.script(0, SAY .. " { threads = 65536 }()").out
  equal(select(2, out:gsub("\n", "")), 65536)
end)

T.gpu_test("printing that may have overflowed the driver's buffer is an error with the remedy", function()
  local result = T.script(1, "gpu.limits { printf = 9 << 20 } " .. SAY .. " { threads = 65536 }()")
  T.contains(result.err, "may have overflowed", "gpu.limits { printf")
end)

T.gpu_test("limits outlive a fault", function()
  local script = T.PRELUDE .. [[gpu.limits { stack = 4096, heap = 32 << 20 }
    K.poke(ONE)(gpu.zeros("int", 1), 1 << 40) pcall(gpu.sync)
    local limits = gpu.limits() print(limits.stack, limits.heap >> 20)]]
  equal(T.script(0, script).out, "4096\t32\n")
end)
