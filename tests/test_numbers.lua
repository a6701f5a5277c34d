local T = require "support"
local test, equal, fails = T.test, T.equal, T.fails

local NAN = 0 / 0

-- NaN is not equal to itself, and -0 is equal to 0.
local function spelt(numbers)
  local texts = {}
  for i, number in ipairs(numbers) do
    texts[i] = number ~= number and "NaN" or ("%a"):format(number)
  end
  return texts
end

local function every_byte(element)
  local bytes = {}
  for i = 1, 256 do
    bytes[i] = i - 1
  end
  return gpu.array("uint8_t", bytes):view(element)
end

-- Every value of both formats, every tie between two, and the doubles and floats on either side of those.
local function boundaries()
  local values = { math.huge, -math.huge, 1e300, -1e300, 1e-300, 464, 480, 61440, 65536, 1e38 }
  for exponent = -19, 16 do
    for sixteenths = 16, 31 do
      for _, nudge in ipairs { 0, 2 ^ -52, -2 ^ -52, 2 ^ -23, -2 ^ -23 } do
        local value = (sixteenths / 16 + nudge) * 2 ^ exponent
        table.move({ value, -value }, 1, 2, #values + 1, values)
      end
    end
  end
  return values
end

-- Compiled by the host's compiler against NVIDIA's header, and by culua for the device under test.
local FP8_SOURCE = [[
#include <cuda_fp8.h>
template <class F, __nv_fp8_interpretation_t kind>
__host__ __device__ void tabulate(int n, const double *x, unsigned char *rounded, float *values) {
  for (int i = 0; i < n; i++) {
    rounded[i] = F(x[i]).__x;
    rounded[n + i] = F(float(x[i])).__x;
    rounded[2 * n + i] = __nv_cvt_double_to_fp8(x[i], __NV_NOSAT, kind);
  }
  for (int i = 0; i < 256; i++) { F f; f.__x = i; values[i] = float(f); }
}
#ifdef __CUDACC__
__global__ void e4m3(int n, const double *x, __nv_fp8_e4m3 *rounded, float *values) {
  tabulate<__nv_fp8_e4m3, __NV_E4M3>(n, x, &rounded->__x, values);
}
__global__ void e5m2(int n, const double *x, __nv_fp8_e5m2 *rounded, float *values) {
  tabulate<__nv_fp8_e5m2, __NV_E5M2>(n, x, &rounded->__x, values);
}
__global__ void scale(__nv_fp8_e5m2 a, __nv_fp8x4_e4m3 *x) {
  const float4 v = float4(*x);
  *x = __nv_fp8x4_e4m3(make_float4(float(a) * v.x, v.y + int(a), v.z, float(__half(a))));
}
#else
#include <stdio.h>
int main(int, char **argv) {
  static double x[8192]; static unsigned char rounded[3 * 8192]; static float values[256];
  const int n = fread(x, sizeof *x, 8192, stdin);
  (argv[1][1] == '4' ? tabulate<__nv_fp8_e4m3, __NV_E4M3> : tabulate<__nv_fp8_e5m2, __NV_E5M2>)(n, x, rounded, values);
  fwrite(rounded, 3, n, stdout);
  fwrite(values, sizeof values, 1, stdout);
}
#endif]]

test("fp8 rounds, saturates and widens as cuda_fp8.h does: in Lua, in b:to and in kernels", function()
  local include = T.program:gsub("[^/]*$", "toolkit/include")
  T.need "c++"
  T.luaunit.skipIf(not require("culua.core").stat(include .. "/cuda_fp8.h"), "needs the toolkit of the build")
  local numbers = boundaries()
  local n, x, module = #numbers, gpu.array("double", numbers), gpu.module(FP8_SOURCE)
  local folder = T.folder { ["fp8.cpp"] = FP8_SOURCE, x = x:bytes() }
  T.expect(0, folder, "c++ -w fp8.cpp -o fp8 -I " .. T.quote(include))
  for _, name in ipairs { "e4m3", "e5m2" } do
    local element, wanted = "fp8_" .. name, T.expect(0, folder, "./fp8 " .. name .. " <x").out
    local rounded = gpu.array("uint8_t", wanted:sub(1, 3 * n))
    local values = spelt(gpu.array("float", wanted:sub(3 * n + 1)):read())
    gpu.expect(gpu.array(element, numbers):view "uint8_t", rounded:slice(1, n))
    gpu.expect(x:to(element):view "uint8_t", rounded:slice(1, n))
    gpu.expect(x:to("float"):to(element):view "uint8_t", rounded:slice(n + 1, n))
    equal(spelt(every_byte(element):read()), values)
    equal(spelt(every_byte(element):to("float"):read()), values)
    local made, widened = gpu.alloc(element, 3 * n), gpu.alloc("float", 256)
    module:kernel(name)(T.ONE)(n, x, made, widened)
    gpu.expect(made:view "uint8_t", rounded)
    equal(spelt(widened:read()), values)
    equal(spelt { gpu.array(element, { NAN })[1], gpu.alloc(element, 1)[1] }, { "NaN", "NaN" })
  end
end)

test("fp8 serves as an argument, in vectors, and for sums and random numbers", function()
  local four = gpu.array("fp8x4_e4m3", { { 1.5, 2, 1000, 0 } })
  gpu.module(FP8_SOURCE):kernel "scale"(T.ONE)(4, four)
  equal({ four.type, four[1] }, { "__nv_fp8x4_e4m3", { x = 6, y = 6, z = 448, w = 4 } })
  equal({ four:sum(), four:min(), four:max() }, { 464, 4, 448 })
  local noise = gpu.random("fp8_e4m3", 100001, { min = -2, max = 6 })
  equal({ noise:min(), noise:max() }, { -2, 5.5 })
  T.near(noise:mean(), 2, 0.05)
  fails(function() gpu.random("fp8_e4m3", 1, { max = 500 }) end, "max is 500", "only 448")
  fails(function() gpu.zeros("fp8", 1) end, "did you mean 'fp8_e4m3'")
end)

test("b:to rounds once, to nearest even", function()
  local numbers = { 257, 259, 1e38, -0.1 }
  equal(gpu.array("float", numbers):to("bf16"):bytes(), gpu.array("bf16", numbers):bytes())
  equal(gpu.array("double", { 2049 + 1e-9, 2049, 65520 }):to("half"):read(), { 2050, 2048, math.huge })
  local tie = (1 << 60) + (1 << 52)
  local wanted = { 2 ^ 60, 2 ^ 60 + 2 ^ 53, -2 ^ 60 - 2 ^ 53, -2 ^ 60, 3 }
  equal(gpu.array("long long", { tie, tie + 1, -tie - 1, -tie + 1, 3 }):to("bf16"):read(), wanted)
end)

test("b:to an integer type truncates and saturates", function()
  local reals = gpu.array("float", { 2.9, -2.9, -0.5, 3e9, -3e9, math.huge, NAN })
  equal(reals:to("int"):read(), { 2, -2, 0, 2147483647, -2147483648, 2147483647, 0 })
  equal(reals:to("uint8_t"):read(), { 2, 0, 0, 255, 0, 255, 0 })
  equal(gpu.array("float", { 0, 0.25, 256 }):to("bool"):read(), { false, true, true })
  equal(gpu.array("int", { -200, -5, 0, 200 }):to("int8_t"):read(), { -128, -5, 0, 127 })
  equal(gpu.array("uint64_t", { "0xFFFFFFFFFFFFFFFF", 0, 7 }):to("long long"):read(), { math.maxinteger, 0, 7 })
end)

test("b:to keeps the shape and the order, at any length and alignment", function()
  local b = gpu.random("uint8_t", 70001)
  for _, part in ipairs { b, b:slice(2), b:slice(5, 3), b:slice(1, 0) } do
    equal(part:to("float"):to("uint8_t"):bytes(), part:bytes())
  end
  local grid = gpu.array("float", { 1, 2, 3, 4, 5, 6, 7, 8 }):reshape { 2, 4 }
  equal(tostring(grid:to "bf16"), "__nv_bfloat16[2][4]")
  equal(tostring(grid:view("float4"):to "bf16"), "__nv_bfloat16[2][4]")
  equal({ grid:to("int2").shape, grid:to("int2")[4] }, { { 2, 2 }, { x = 7, y = 8 } })
  grid:to("float"):fill(0)
  equal(grid[1], 1)
  fails(function() grid:to "int3" end, "a row's 4 numbers", "int3")
  fails(function() grid:to "float *" end, "numbers and vectors, not float *")
  fails(function() gpu.bench(function() grid:to "int" end) end, "makes a buffer")
end)

test("a wrong element type recommends b:to, if converting would help", function()
  local floats = gpu.zeros("float", 4)
  fails(function() floats:copy(gpu.zeros("bf16", 4)) end, "b:to(type) converts")
  fails(function() T.kernel "add"(T.ONE)(1, floats, 1) end, "b:to(type) converts")
  T.lacks(fails(function() floats:copy(gpu.zeros("float4", 4)) end, "b:view(type)"), "b:to")
end)

test("the mean is of all numbers, and never wraps around", function()
  equal(gpu.array("float2", { { 1, 2 }, { 3, 5 } }):mean(), 2.75)
  equal(gpu.alloc("long long", 1001):fill(1 << 62):mean(), 2 ^ 62)
  fails(function() gpu.zeros("float", 0):mean() end, "empty")
end)

-- Box and Muller's transform with Lua's own functions, on the same draws.
local function normal_pair(reach, turn, bits)
  local fraction = (reach < 0 and reach + 2.0 ^ 64 or reach + 0.5) / 2.0 ^ bits
  local radius = math.sqrt(-2 * math.log(fraction)) * (turn & 1 == 1 and -1 or 1)
  local angle = turn / 2.0 ^ bits * math.pi / 2
  local x, y = radius * math.cos(angle), radius * math.sin(angle)
  return turn & 2 == 2 and { y, x } or { x, y }
end

test("normal numbers are Box and Muller's transform of Philox, to the last digits", function()
  for element, case in pairs { float = { "int", 32, 2e-5 }, double = { "long long", 64, 1e-13 } } do
    local draws, wanted = gpu.random(case[1], 4000, { seed = 7 }):read(), {}
    for i = 1, #draws, 2 do
      table.move(normal_pair(draws[i] & -1 >> 64 - case[2], draws[i + 1], case[2]), 1, 2, i, wanted)
    end
    gpu.expect(gpu.random(element, 4000, { seed = 7, distribution = "normal" }), wanted, { atol = case[3] })
  end
end)

test("normal numbers have the same bits on every device", function()
  local digest = require("culua.core").digest
  local options = { seed = 7, distribution = "normal", mean = 0.1, std = 3 }
  local function normal(element) return gpu.random(element, 100003, options) end
  -- As the CPU device makes them.
  equal(digest(normal "float":bytes()), "bf693499520dbf3f8d1fba4d33f9e922")
  equal(digest(normal "double":bytes()), "7a2d5e23c693d7d470c662981736b6f8")
  gpu.expect(normal "bf16", normal "float":to "bf16")
  gpu.expect(normal "fp8_e4m3", normal "float":to "fp8_e4m3")
end)

test("normal numbers have their mean, deviation and tails", function()
  local b = gpu.random("float", { 400, 500 }, { distribution = "normal", mean = 5, std = 2 })
  local squares, beyond, products, values = 0, 0, 0, b:read()
  for i, value in ipairs(values) do
    local z = (value - 5) / 2
    squares, beyond = squares + z * z, beyond + (z > 2 and 1 or 0)
    products = products + z * ((values[i + 1] or 5) - 5) / 2
  end
  equal(b.shape, { 400, 500 })
  T.near(b:mean(), 5, 0.02)
  T.near(squares / #b, 1, 0.015)
  T.near(beyond / #b, 0.02275, 0.0015)
  T.near(products / #b, 0, 0.01)
  fails(function() gpu.random("int", 1, { distribution = "normal" }) end, "floating-point", "b:to")
  fails(function() gpu.random("float", 1, { std = 2 }) end, 'only with distribution = "normal"')
  fails(function() gpu.random("float", 1, { distribution = "normal", max = 2 }) end, '"uniform"')
  fails(function() gpu.random("float", 1, { distribution = "normal", std = -1 }) end, "std must be", "at least 0")
  fails(function() gpu.random("float", 1, { distribution = "norml" }) end, "did you mean 'normal'")
end)

local function errors_in_lua(got, want)
  local errors, wanted = { max_abs = 0, max_rel = 0, at = 1 }, want:read()
  for i, value in ipairs(got:read()) do
    local distance = math.abs(value - wanted[i])
    if distance > errors.max_abs then
      errors.max_abs, errors.at = distance, i
    end
    if wanted[i] ~= 0 then errors.max_rel = math.max(errors.max_rel, distance / math.abs(wanted[i])) end
  end
  return errors
end

test("expect compares across types, and returns the greatest errors", function()
  local exact = gpu.random("float", 50003, { distribution = "normal", std = 30 })
  local others = { bf16 = exact:to "bf16", int = exact:to "int", float = exact:to("bf16"):to "float" }
  for name, got in pairs(others) do
    for _, first in ipairs { 1, 2 } do
      local part, want = got:slice(first), exact:slice(first)
      local passed, errors = gpu.expect(part, want, { atol = 1 })
      local wanted = errors_in_lua(part, want)
      equal({ passed, errors.max_abs, errors.at }, { true, wanted.max_abs, wanted.at }, name)
      T.near(errors.max_rel, wanted.max_rel, 1e-6 * wanted.max_rel)
    end
  end
  equal({ gpu.expect(exact, exact) }, { true, { max_abs = 0, max_rel = 0, at = 1 } })
  equal(gpu.expect(exact:slice(1, 8):view "float4", exact:slice(1, 8)), true)
  fails(function() gpu.expect(exact:slice(1, 8):view "float4", exact:slice(1, 2)) end, "got 8 numbers, wanted 2")
end)

test("expect's verdict is exact at the edge of the tolerance", function()
  local function all(element, value) return gpu.alloc(element, 64):fill(value) end
  equal(gpu.expect(all("float", 1), all("float", 0), { atol = 1 }), true)
  fails(function() gpu.expect(all("float", 1), all("float", -1e-10), { atol = 1 }) end, "64 of 64")
  fails(function() gpu.expect(all("float", 2 ^ -149), all("float", 0), { atol = 0.6 * 2 ^ -149 }) end, "64 of 64")
  equal(gpu.expect(all("float", 3e38), all("float", -3e38), { rtol = 2 }), true)
  equal(gpu.expect(all("float", 0), all("float", -0.0)), true)
  equal(gpu.expect(all("bf16", math.huge), all("float", math.huge)), true)
  fails(function() gpu.expect(all("float", NAN), all("float", NAN), { atol = 1e300 }) end, "64 of 64")
  fails(function() gpu.expect(all("int", (1 << 24) + 1), all("float", 1 << 24)) end, "off by 1")
  fails(function() gpu.expect(all("long long", -1), all("uint64_t", "0xFFFFFFFFFFFFFFFF")) end, "got -1, wanted 1844")
  equal(gpu.expect(all("uint8_t", 200), 201, { atol = 1 }), true)
  fails(function() gpu.expect(all("uint8_t", 200), 201, { atol = 0.999999999 }) end, "64 of 64")
end)

test("expect names the worst mismatch by row and column", function()
  local want = gpu.alloc("float", { 300, 200 }):fill(1)
  want[9] = 1024
  local got = want:to "bf16"
  got[9], got[203], got[40005] = 1032, 1.5, 3
  fails(
    function() gpu.expect(got, want, { rtol = 0.01 }) end,
    "2 of 60000 values differ; the first is at index 203 (row 2, column 3): got 1.5, wanted 1; "
      .. "the worst is at index 40005 (row 201, column 5): got 3, wanted 1, off by 2"
  )
  local _, errors = gpu.expect(got:slice(1), want, { rtol = 2 })
  equal(errors, { max_abs = 8, max_rel = 2, at = 9, row = 1, column = 9 })
  got[60000] = NAN
  fails(function() gpu.expect(got:reshape { 3, 100, 200 }, want) end, "worst is at index 60000 (3, 100, 200): got NaN")
end)

test("a sweep has a column for the error that a tolerance let pass", function()
  local function sweep(check)
    return T.sweep {
      axes = { value = { 4, 5 } },
      samples = 3,
      setup = function() return gpu.zeros("float", 64) end,
      run = function(p, x) x:fill(p.value) end,
      check = check,
    }
  end
  local function metrics(check, name)
    local rows = sweep(check).rows
    return { rows[1].metrics[name], rows[2].metrics[name] }
  end
  equal(metrics(function(_, x) return gpu.expect(x, 4, { rtol = 0.5 }) end, "max_rel"), { 0, 0.25 })
  local function twice(_, x)
    gpu.expect(x, 7, { atol = 10 })
    gpu.expect(x, 4, { atol = 10 })
  end
  equal(metrics(twice, "max_abs"), { 3, 2 })
  equal(metrics(function(p, x) return gpu.expect(x, p.value) end, "max_abs"), {})
end)

test("under --sanitize, what b:to and normal random numbers write counts as written", function()
  T.need_sanitizer(T.on_gpu)
  local script = [[
    local x = gpu.random("float", 64, { distribution = "normal", mean = 5, std = 0 }):to "int"
    K.add { threads = 64 }(64, x, 1)
    gpu.alloc("float", 64):to "int"
    print(x:mean())]]
  equal(T.script(0, T.PRELUDE .. script, "--sanitize").out, "6.0\n")
end)
