-- Systems where the driver cannot lock memory that a program has mapped, on the simulated driver.
local T = require "support"

local PRELUDE = [==[
local module = gpu.module [[
__global__ void increment(int *x, long long at) { x[at]++; }
__global__ void crash() { __trap(); }]]
local ONE = { grid = 1, block = 1 }
local increment = module:kernel "increment"(ONE)
]==]

local function run(script) return T.simulate(0, { registers = 0 }, "s.lua", PRELUDE .. script).out end

T.test("large transfers go up and down where host memory cannot be registered", function()
  local script = [[
    local text = ("0123456789abcdef-"):rep(3000000)
    local buffer = gpu.alloc("unsigned char", #text, { poison = false })
    buffer:write(text)
    print(buffer:bytes() == text)]]
  T.equal(run(script), "true\n")
end)

T.test("pinned buffers, guards and timing work there too", function()
  local script = [[
    local host, device = gpu.pinned("int", 4), gpu.zeros("int", 4)
    print(host.pinned, host[1])
    host:write { 1, 2, 3, 4 }
    increment(host, 0)
    device:copy(host)
    increment(device, 3)
    host:copy(device)
    print(table.concat(host:read(), " "))
    host:free()
    print(gpu.bench(function() increment(device, 1) end).median > 0, device[2])
    increment(device, 4)
    print(select(2, pcall(gpu.sync)))]]
  T.contains(run(script), "true\t-1\n2 2 3 5\ntrue\t3\n", "past the end")
end)

T.test("there a pinned buffer is kept through a change to the GPU, and a fault loses it with a message", function()
  local script = [[
    local host = gpu.pinned("int", 2):write { 7, 8 }
    require("culua.core").choose(0)
    increment(host, 1)
    print(host[1], host[2])
    module:kernel "crash"(ONE)()
    assert(not pcall(gpu.sync))
    print(select(2, pcall(host.read, host)))]]
  T.need "c++"
  T.contains(T.simulate(0, { registers = 0 }, "--device cpu s.lua", PRELUDE .. script).out, "7\t9\n", "was lost")
end)
