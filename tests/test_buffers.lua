local T = require "support"
local test, equal, fails = T.test, T.equal, T.fails

local INTEGERS = {
  int8_t = { -128, 127 },
  uint8_t = { 0, 255 },
  short = { -32768, 32767 },
  ["unsigned short"] = { 0, 65535 },
  int = { -2147483648, 2147483647 },
  unsigned = { 0, 4294967295 },
  ["long long"] = { math.mininteger, math.maxinteger },
}

test("integers keep their whole range, and refuse what is beyond it", function()
  for name, range in pairs(INTEGERS) do
    local b = gpu.array(name, { range[1], 1, range[2] })
    equal(b:read(), { range[1], 1, range[2] })
    equal({ b:min(), b:max(), b:sum() }, { range[1], range[2], range[1] + 1 + range[2] })
    fails(function() b[1] = range[2] + 1.0 end, "out of its range")
    fails(function() b[1] = 0.5 end, "not whole")
  end
end)

test("64-bit unsigned numbers take bit patterns, but as arguments not small negatives", function()
  local b = gpu.array("uint64_t", { 0x9E3779B97F4A7C15, 2 ^ 63, "0xFFFFFFFFFFFFFFFF", 7 })
  equal(b:read(), { 0x9E3779B97F4A7C15, math.mininteger, -1, 7 })
  equal({ b:min(), b:max() }, { 7, -1 })
  fails(function() gpu.kernel "__global__ void k(size_t n) {}"(T.ONE)(-1) end, "out of its range", "0xFFFF")
  fails(function() b[1] = -1e15 end, "out of its range")
end)

test("16-bit floats round to nearest even, and every value survives a round trip", function()
  equal(
    gpu.array("half", { 1, 2049, 2051, 65504, 2 ^ -24, 2 ^ -25, -0.1 }):read(),
    { 1, 2048, 2052, 65504, 2 ^ -24, 0, -0.0999755859375 }
  )
  equal(gpu.array("bf16", { 257, 259, 1e38 }):bytes(), string.pack("<I2I2I2", 0x4380, 0x4382, 0x7E96))
  fails(function() gpu.array("half", { 65520 }) end, "out of its range")
  for name, finite in pairs { half = 0x7C00, bf16 = 0x7F80 } do
    local bits = gpu.array("unsigned short", gpu.range(0, finite))
    equal(gpu.array(name, bits:view(name):read()):bytes(), bits:bytes())
  end
end)

test("a new buffer is poisoned, and zeros are zeros", function()
  equal(gpu.alloc("uint8_t", 3):read(), { 255, 255, 255 })
  equal(gpu.zeros("double", 2):read(), { 0, 0 })
  local unwritten = gpu.alloc("float", 1000)
  for _, method in ipairs { "sum", "min", "max" } do
    T.luaunit.assertNaN(unwritten[method](unwritten))
  end
  fails(function() gpu.expect(unwritten, unwritten) end, "1000 of 1000", "NaN", "was it ever written")
end)

test("one NaN anywhere spoils sum, min and max", function()
  for _, at in ipairs { 1, 2, 4099, 100003 } do
    local b = gpu.random("float", 100003)
    b[at] = 0 / 0
    for _, method in ipairs { "sum", "min", "max" } do
      T.luaunit.assertNaN(b[method](b))
    end
  end
end)

test("sums are taken in double precision or 64 bits", function()
  equal(gpu.alloc("float", (1 << 24) + 3):fill(1):sum(), (1 << 24) + 3)
  equal(gpu.alloc("int", 1000):fill(2 ^ 31 - 1):sum(), 1000 * (2 ^ 31 - 1))
  equal(gpu.array("float4", { { 1, 2, 3, 4 }, { x = 5, y = 6, z = 7, w = 8 } }):sum(), 36)
  equal(gpu.array("bool", { true, false, true }):sum(), 2)
end)

test("fill, copy, sum and expect agree with Lua on slices at every alignment", function()
  math.randomseed(1)
  for _, name in ipairs { "uint8_t", "short", "float", "double" } do
    local model = gpu.random(name, 3000, { min = 0, max = 100 }):read()
    local b = gpu.array(name, model)
    for _ = 1, 25 do
      local count, value = math.random(0, 1400), math.random(100)
      local first, other = math.random(1500 - count), 1500 + math.random(1500 - count)
      b:slice(first, count):fill(value)
      table.move(setmetatable({}, { __index = function() return value end }), 1, count, first, model)
      b:slice(other, count // 2):copy(b:slice(first + count // 4 + 1, count // 2))
      table.move(model, first + count // 4 + 1, first + count // 4 + count // 2, other)
      local total = 0
      for i = first, other do
        total = total + model[i]
      end
      T.near(b:slice(first, other - first + 1):sum(), total, 1e-6)
      gpu.expect(b:slice(first, count), value)
    end
    equal(b:read(), model)
  end
end)

test("fill repeats elements of any size", function()
  equal(gpu.alloc("float3", 1001):fill { 1, 2, 3 }:sum(), 6006)
  equal(gpu.alloc("double2", 77):fill { 0.5, 2 }[77], { x = 0.5, y = 2 })
  equal(gpu.alloc("uchar3", 5):slice(2, 3):fill { 1, 2, 3 }:bytes(), ("\1\2\3"):rep(3))
end)

test("indices start at 1 and are checked", function()
  local b = gpu.array("int", { 10, 20, 30 })
  b[2] = 21
  equal({ #b, b[1], b[2], b[3.0] }, { 3, 10, 21, 30 })
  for _, index in ipairs { 0, 4, -1, 1.5 } do
    fails(function() return b[index] end, "start at 1", "the last is 3")
  end
  fails(function() b:slice(2, 3) end, "from 0 to 2")
  fails(function() return b.summ end, "did you mean 'sum'")
  fails(function() b.sum() end, "colon")
end)

test("bad data is refused, and the buffer keeps what it had", function()
  local b = gpu.array("int", { 1, 2, 3 })
  fails(function() b:write { 4, 5, "six" } end, "element [3]", "expected int", '"six"')
  fails(function() b:write { 4, 5, 6, 7 } end, "4 elements", "only 3")
  fails(function() b:write { [0] = 4, 5, 6 } end, "from index 1", "key 0")
  fails(function() b:write "12345" end, "5 bytes")
  fails(function() b:copy(gpu.zeros("float", 3)) end, "float", "int", "view")
  fails(function() b:slice(1, 2):copy(b:slice(2, 2)) end, "overlap")
  equal(b:read(), { 1, 2, 3 })
  equal(b:write { 9 }:read(), { 9, 2, 3 })
  fails(function() gpu.alloc("flaot", 1) end, "did you mean 'float'")
  fails(function() gpu.alloc("float", -1) end, "at least 0")
  fails(function() gpu.alloc("float", 1, { poisson = false }) end, "did you mean 'poison'")
end)

test("empty buffers work", function()
  local b = gpu.array("float", {})
  equal({ #b, b:read(), b:bytes(), b:sum(), gpu.expect(b, {}), #gpu.random("float", 0) }, { 0, {}, "", 0, true, 0 })
  fails(function() b:min() end, "empty")
end)

test("views share memory, and are explicit", function()
  local b = gpu.array("float", { 1, 2, 3, 4, 5, 6, 7, 8 })
  equal(b:view "unsigned"[1], 0x3F800000)
  b:view "float4"[2] = { 0, 0, 0, 9 }
  equal(b[8], 9)
  fails(function() b:slice(2, 4):view "float4" end, "aligned to 16")
  fails(function() b:view "float3" end, "whole number")
end)

test("a freed buffer says so, through its slices too", function()
  local part
  do
    local b <close> = gpu.zeros("int", 4)
    part = b:slice(2, 2)
    fails(function() part:free() end, "owns no memory")
  end
  fails(function() part:read() end, "freed")
  local b = gpu.zeros("int", 1)
  b:free()
  b:free()
  fails(function() b:sum() end, "freed")
  equal(tostring(b), "int[1] (freed)")
end)

test("a slice keeps its buffer alive", function()
  local part = gpu.array("int", { 1, 2, 3 }):slice(3)
  collectgarbage()
  gpu.zeros("int", 3)
  equal(part:read(), { 3 })
end)

test("garbage buffers are collected before memory runs out", function()
  local third = gpu.device.memory // 3
  for _ = 1, 10 do
    equal(#gpu.alloc("char", third, { poison = false }), third)
  end
  local message = fails(function() gpu.alloc("char", gpu.device.memory * 2) end, "out of device memory")
  T.matches(message, "asked for [%d.]+ GiB, and [%d.]+ GiB of [%d.]+ GiB is free")
  fails(function() gpu.alloc("double", math.maxinteger) end, "out of device memory")
end)

test("large transfers keep every byte", function()
  for _, bytes in ipairs { 4097, (2 << 20) + 1, (81 << 20) + 12345 } do
    local b = gpu.random("uint8_t", bytes)
    local text = b:bytes()
    equal({ #text, text:byte(1), text:byte(-1) }, { bytes, b[1], b[bytes] })
    gpu.expect(gpu.array("uint8_t", text), b)
  end
end)

test("random numbers are Philox4x32-10 on every device", function()
  -- The known answer for a counter and key of zeros, from the Random123 test vectors.
  equal(gpu.random("unsigned", 4, { seed = 0 }):read(), { 0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8 })
  equal(gpu.random("float", 1, { seed = 0 })[1], (0x6627e8d5 >> 8) / 2 ^ 24)
  for name, bits in pairs { half = 11, bf16 = 8 } do
    local wanted = {}
    for i, draw in ipairs { 0xe8d5, 0x6627, 0xc58d, 0xe169, 0xac4c, 0xbc57, 0xdbd8, 0x9b00 } do
      wanted[i] = (draw >> 16 - bits) / 2 ^ bits
    end
    equal(gpu.random(name, 8, { seed = 0 }):read(), wanted)
  end
  equal(gpu.random("float", 1001, { seed = 5 }):slice(1, 7):read(), gpu.random("float", 7, { seed = 5 }):read())
  T.luaunit.assertNotEquals(gpu.random("int", 4):read(), gpu.random("int", 4):read())
end)

test("random integers in a range of 2^n are its least plus the low bits of their draws", function()
  for name, bits in pairs { int8_t = 8, uint8_t = 8, short = 16, int = 32, ["long long"] = 64 } do
    local draws = gpu.random(name, 37, { seed = 3 }):read()
    local least, size = name == "uint8_t" and 0 or -1 << bits - 1, 1 << bits - 2
    for _, min in ipairs { least, least + 2 * size - 3, least + 3 * size } do
      for _, mask in ipairs { 0, 1, size - 1 } do
        local wanted = {}
        for i, draw in ipairs(draws) do
          wanted[i] = min + (draw & mask)
        end
        equal(gpu.random(name, 37, { seed = 3, min = min, max = min + mask }):read(), wanted)
      end
    end
  end
end)

test("random numbers stay in their range and fill it", function()
  for _, name in ipairs { "float", "double", "half", "bf16" } do
    local b = gpu.random(name, 100001, { min = -2, max = 6 })
    T.between(b:min(), -2, -1.9)
    T.between(b:max(), 5.9, 6 - 1e-12)
    T.near(b:sum() / #b, 2, 0.05)
  end
  local dice = gpu.random("int", 60001, { min = 1, max = 6 })
  equal({ dice:min(), dice:max() }, { 1, 6 })
  T.near(dice:sum() / #dice, 3.5, 0.03)
  equal(gpu.random("float", 1000, { min = 1, max = 1 + 2 ^ -23 }):max(), 1)
  equal(gpu.random("half", 1000, { min = 100, max = 101 }):max(), 101 - 2 ^ -4)
  equal(gpu.random("int", 1000, { max = 3 }):min(), 0)
  fails(function() gpu.random("float", 1, { min = 2 }) end, "min must be below")
  fails(function() gpu.random("uint8_t", 1, { max = 256 }) end, "out of its range")
end)

test("expect counts mismatches and names the first", function()
  local got = gpu.array("float", { 1, 2.5, 3, 5, math.huge })
  fails(function() gpu.expect(got, { 1, 2, 3, 4, math.huge }) end, "2 of 5", "index 2: got 2.5, wanted 2")
  equal(gpu.expect(got, { 1, 2, 3, 4, math.huge }, { rtol = 0.25 }), true)
  equal(gpu.expect(got:slice(1, 4), 3, { atol = 2 }), true)
  fails(function() gpu.expect(got:slice(1, 1), math.huge, { rtol = 1 }) end, "1 of 1")
  fails(function() gpu.expect(got, { 1 }) end, "got 5 elements, wanted 1")
  fails(
    function() gpu.expect(gpu.array("long long", { 1 << 60 }), (1 << 60) + 1) end,
    "wanted 1152921504606846977"
  )
  fails(function() gpu.expect(gpu.array("float2", { { 1, 1 }, { 1, 2 } }), 1) end, "index 2, component 2")
end)

test("pinned buffers have the same methods, and never race with queued work", function()
  local host, device, stream = gpu.pinned("int", 100000), gpu.zeros("int", 100000), gpu.stream()
  equal({ host[1], host.pinned, device.pinned }, { -1, true, false })
  host:fill(3)
  device:copy(host, { stream = stream })
  T.kernel "add" { threads = #device, stream = stream }(#device, device, 4)
  host:copy(device, { stream = stream })
  equal({ host[#host], host:sum() }, { 7, 700000 })
end)

T.gpu_test("every operation is right beyond 2^32 elements", function()
  local n = (1 << 32) + 1003
  local b <close> = gpu.zeros("uint8_t", n)
  b:fill(1)
  b[n] = 200
  equal({ b:sum(), b:max(), b[n], b:slice(n - 1, 2):read() }, { n + 199, 200, 200, { 1, 200 } })
  fails(function() gpu.expect(b, 1) end, "1 of " .. n, "index " .. n)
  local noise <close> = gpu.random("uint8_t", n)
  T.near(noise:sum() / n, 127.5, 0.01)
  T.luaunit.assertNotEquals(noise:slice((1 << 32) + 1, 16):read(), noise:slice(1, 16):read())
  gpu.expect(b:copy(noise), noise)
  local wide <close> = gpu.alloc("double", n):fill(0.5)
  equal(wide:sum(), n / 2)
end)

test("saving keeps a private file private, and a pipe a pipe", function()
  local folder = T.folder { ["s.lua"] = 'gpu.zeros("int", 2):save(...)', private = "" }
  local command = "chmod 600 private; mkfifo pipe; cat pipe >piped & culua s.lua pipe; wait; culua s.lua private; "
  equal(T.expect(0, folder, command .. "cmp private piped && stat -c %a private && test -p pipe").out, "600\n")
end)
