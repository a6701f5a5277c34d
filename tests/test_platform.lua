-- What differs between processors, C libraries and builds of Lua, and must not show.
local T = require "support"
local test, equal = T.test, T.equal

test("a plain char is the same number in a kernel, in Lua, in a sum and in a file", function()
  local script = [==[
    local b, seen = gpu.zeros("char", 1), gpu.zeros("int", 1)
    local k = gpu.kernel "__global__ void k(char *c, int *seen) { *c = (char)200; *seen = *c; }"
    k { grid = 1, block = 1 }(b, seen)
    b:save "c.npy"
    print(seen[1], b[1], ("%d"):format(b:sum()), gpu.load("c.npy")[1])]==]
  local out = T.script(0, script).out
  local seen = out:match "^%S+"
  equal(tonumber(seen) % 256, 200)
  equal(out, seen:rep(4, "\t") .. "\n")
end)

T.cpu_test("integer division by zero is a fault on the CPU device", function()
  local script = [[
    gpu.kernel "__global__ void k(int *x) { x[0] = x[1] / x[2]; }" { grid = 1, block = 1 }(gpu.zeros("int", 3))
    gpu.sync()]]
  T.contains(T.expect(1, T.folder { ["s.lua"] = script }, "$CULUA --device cpu s.lua").err, "integer division by zero")
end)

test("warn works as in lua", function()
  local script = 'warn "unseen" warn "@on" warn("a", "b") warn("@", "off") warn "@other" warn "@off" warn "unseen"'
  equal(T.script(0, script).err, "Lua warning: ab\nLua warning: @off\n")
end)

test("a worker keeps none of a script's files open", function()
  local script = [[
    local files = {}
    for i = 1, 200 do files[i] = assert(io.open("s.lua")) end
    local pipe = io.popen("cat", "w")
    gpu.kernel "__global__ void k() {}" { grid = 1, block = 1 }()
    gpu.sync()
    pipe:write "ended"
    pipe:close()]]
  equal(T.expect(0, T.folder { ["s.lua"] = script }, "timeout 200 $CULUA --device $DEVICE s.lua").out, "ended")
end)
