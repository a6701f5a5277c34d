-- Each test is a script in a process of its own, which runs on the simulator, on a GPU, or on both.
local T = require "support"

local PRELUDE = ("local module = gpu.module(gpu.source %q)"):format(T.root .. "/tests/programs/descriptors.cu")
  .. [[
 local ONE, out = { grid = 1, block = 1 }, gpu.zeros("float", 1)
local K = setmetatable({}, { __index = function(_, name) return module:kernel(name)(ONE) end })
local function equal(got, want) if got ~= want then error(("got %s, not %s"):format(got, want), 2) end end
local function fails(part, body, ...)
  local ok, message = pcall(body, ...)
  if ok or not message:find(part, 1, true) then error(("got %s, not %s"):format(message, part), 2) end
end
local function counting(shape) -- from 0
  local b, values = gpu.alloc("float", shape), {}
  for i = 1, #b do values[i] = i - 1 end
  return b:write(values)
end
local function sum(b) -- the simulator has no b:sum
  local total = 0
  for _, value in ipairs(b:read()) do total = total + value end
  return total
end
local function read(name, ...)
  local arguments = { ... }
  arguments[#arguments + 1] = out
  K[name](table.unpack(arguments))
  return out[1]
end
]]

local function simulated(name, script, settings)
  T.test(name .. " (simulated)", function() T.simulate(0, settings or {}, "s.lua", PRELUDE .. script) end)
end

local function on_gpu(name, script, least_arch)
  T.gpu_test(name, function()
    T.luaunit.skipIf(tonumber(gpu.device.arch:match "%d+") < (least_arch or 70), "needs a later GPU")
    T.script(0, PRELUDE .. script)
  end)
end

local function both(name, script, least_arch)
  simulated(name, script)
  on_gpu(name, script, least_arch)
end

both("a texture in place reads its buffer as it now is", [[
  local flat, rows = counting(100), counting { 3, 8 }
  local line, image = gpu.texture(flat), gpu.texture(rows)
  equal(line.has_array or image.has_array, false)
  equal(read("texel_1d", line, 99), 99)
  equal(read("texel_2d", image, 5, 2), 21)
  equal(read("texel_in", { image = image }, 1, 1), 9)
  flat:fill(7) rows[22] = -1
  equal(read("texel_1d", line, 99), 7)
  equal(read("texel_2d", image, 5, 2), -1)
  equal(tostring(image), "texture of float[3][8]")
  gpu.time(function() K.texel_2d(image, 0, 1, out) end)
  equal(out[1], 8)]])

both("a texture on an array is never stale", [[
  local odd, cube = counting { 3, 5 }, counting { 2, 3, 4 }
  local image, volume = gpu.texture(odd), gpu.texture(cube)
  local shifted = gpu.texture(counting(17):slice(2):reshape { 2, 8 })
  equal(image.has_array and volume.has_array and shifted.has_array, true)
  equal(read("texel_2d", image, 4, 2), 14)
  equal(read("texel_3d", volume, 3, 1, 1), 19)
  equal(read("texel_2d", shifted, 0, 1), 9)
  odd:fill(7) cube[20] = -1
  equal(read("texel_2d", image, 4, 2), 7)
  equal(read("texel_3d", volume, 3, 1, 1), -1)
  odd:fill(8)
  equal(gpu.bench(function() K.texel_2d(image, 4, 2, out) end, { samples = 3 }).operations, 1)
  equal(out[1], 8)]])

both("what goes to a surface is in its buffer", [[
  local b = counting { 3, 5 }
  local surface = gpu.surface(b)
  K.bump_surface(surface, 4, 1)
  equal(b[10], 10) equal(sum(b), 106)
  b:fill(0)
  K.bump_surface(surface, 0, 2)
  equal(b[11], 1) equal(sum(b), 1)]])

both("a surface stays in step in a loop's graphs", [[
  local b = gpu.zeros("float", { 3, 5 })
  local surface = gpu.surface(b)
  gpu.loop(600, function() K.bump_surface(surface, 1, 1) end)
  equal(b[7], 600)]])

both("a bench of a surface leaves one run's result", [[
  local b = gpu.zeros("float", { 3, 5 })
  local surface = gpu.surface(b)
  for i, mode in ipairs { "cold", "warm", "batch", "sustained" } do
    local m = gpu.bench(function()
      K.bump_surface(surface, 1, 1)
      K.bump_surface(surface, 1, 1)
    end, { mode = mode, max_time = 0.05 })
    equal(b[7], 2 * i) equal(m.operations, 2) equal(m.restored_bytes > 0, true)
  end]])

simulated("no copy of an array is in a sample", [[
  local surface, image = gpu.surface(counting { 3, 5 }), gpu.texture(counting { 3, 5 })
  for _, mode in ipairs { "cold", "warm", "batch", "sustained" } do
    local options = { mode = mode, max_time = 0.05 } -- a copy takes 100 microseconds here
    equal(gpu.bench(function() K.bump_surface(surface, 1, 1) end, options).median < 5e-6, true)
    equal(gpu.bench(function() K.texel_2d(image, 1, 1, out) end, options).median < 5e-6, true)
  end]])

both("each sample and point of a sweep starts from the same surface", [[
  local rows = gpu.sweep {
    axes = { x = { 0, 1, 2 } }, samples = 5,
    common = function() return gpu.surface(gpu.zeros("float", { 3, 5 })) end,
    setup = function(_, surface) K.bump_surface(surface, 4, 2) return surface end,
    run = function(p, surface) K.bump_surface(surface, p.x, 0) end,
    check = function(p, surface) return surface.buffer[p.x + 1] == 1 and sum(surface.buffer) == 2 end,
  }.rows
  for i = 1, 3 do equal(rows[i].status, "ok") end]])

both("what goes through a tensor map is in its buffer, and is restored between samples", [[
  local b = gpu.zeros("float", { 6, 8 })
  local map = gpu.tensor_map(b, { box = { 2, 4 } })
  K.bump_box(map, 4, 2)
  equal(sum(b), 8) equal(b[21], 1) equal(b[32], 1)
  gpu.bench(function() K.bump_box(gpu.tensor_map(b, { box = { 2, 4 } }), 4, 2) collectgarbage() end, { samples = 5 })
  equal(sum(b), 16)
  equal(gpu.bench(function() K.bump_box(map, 0, 0) end, { samples = 3 }).footprint, 192)]], 90)

both("a descriptor keeps its buffer, and is refused once that is gone", [[
  local image = gpu.texture(counting { 3, 8 })
  for _ = 1, 20 do gpu.surface(counting { 3, 5 }) end
  collectgarbage() collectgarbage()
  equal(read("texel_2d", image, 5, 2), 21)
  image.buffer:free()
  fails("argument 1 (in.image): the buffer has been freed", K.texel_in, { image = image }, 0, 0, out)
  local surface = gpu.surface(counting { 3, 5 })
  K.crash()
  fails("faulted", gpu.sync)
  fails("the buffer was lost", K.bump_surface, surface, 0, 0)
  surface, image, out = nil, gpu.texture(counting { 3, 8 }), gpu.zeros("float", 1)
  collectgarbage()
  equal(read("texel_2d", image, 5, 2), 21)]])

simulated("a wrong kind of argument is refused", [[
  local b = counting { 3, 8 }
  local image, surface, map = gpu.texture(b), gpu.surface(b), gpu.tensor_map(b, { box = { 2, 4 } })
  fails("expected cudaTextureObject_t, got the number 1; make one with gpu.texture", K.texel_2d, 1, 0, 0, out)
  fails("(in.image): expected cudaTextureObject_t, got the number 1", K.texel_in, { image = 1 }, 0, 0, out)
  fails("expected cudaTextureObject_t, got a buffer", K.texel_2d, b, 0, 0, out)
  fails("expected cudaTextureObject_t, got a surface", K.texel_2d, surface, 0, 0, out)
  fails("expected cudaSurfaceObject_t, got a texture", K.bump_surface, image, 0, 0)
  fails("expected CUtensorMap, got a buffer of float; make one with gpu.tensor_map", K.bump_box, b, 0, 0)
  fails("(job.map): expected CUtensorMap, got a texture", K.bump_both, { x = 0, map = image, surface = surface })
  fails("expected long long, got a texture", K.texel_2d, image, image, 0, out)
  fails("expected float *, got a texture", K.texel_2d, image, 0, 0, image)
  fails("__grid_constant__", K.by_pointer, map)
  fails("a texture cannot be written to memory", gpu.array, module:type "Inputs", { { image = image } })
  fails("the kernel uses tex1D,", K.sample_1d, gpu.texture(counting(4)), 0, out)
  fails("the kernel uses tex1Dfetch,", K.texel_1d, gpu.texture(counting(4), { filter = "point" }), 0, out)]])

simulated("what an array cannot do rightly is refused", [[
  local b = counting { 3, 5 }
  local surface, image = gpu.surface(b), gpu.texture(b)
  local function bump() K.bump_surface(surface, 0, 0) end
  local function look() K.texel_2d(image, 0, 0, out) end
  fails("real run's time", gpu.time, bump)
  fails("real run's time", gpu.time, look)
  fails("also its buffer in another way", gpu.bench, function() b:fill(0) bump() end)
  fails("also its buffer in another way", gpu.bench, function() bump() look() end)
  fails("may write the buffer of a texture", gpu.bench, function() look() b:fill(0) end)
  fails("by another argument", K.both_ways, surface, b)
  fails("default stream", module:kernel "bump_surface" { grid = 1, block = 1, stream = gpu.stream() }, surface, 0, 0)
  equal(sum(b), 105)
  bump() look()
  equal(out[1], 1)
  gpu.array("float *", { b })
  fails("whose address was written to memory", bump)]])

simulated("the driver's rules are checked first", [[
  local function floats(shape) return gpu.zeros("float", shape) end
  fails("which double is not", gpu.texture, gpu.zeros("double", 4))
  fails("which float3 is not", gpu.surface, gpu.zeros("float3", 4))
  fails("4 dimensions, and the limit is 3", gpu.texture, floats { 1, 1, 1, 1 })
  fails("the buffer is empty", gpu.texture, floats(0))
  fails("the buffer is pinned", gpu.texture, gpu.pinned("float", 4))
  fails("multiple of 512 bytes, and it is 4 past one", gpu.texture, floats(9):slice(2))
  fails("the height is 16385, and in 3-D the device allows at most 16384", gpu.texture, floats { 1, 16385, 1 })
  fails("in 1-D the device allows at most 32768", gpu.surface, floats(32769))
  fails("need normalized = true", gpu.texture, floats(4), { address = "wrap" })
  fails("needs floats", gpu.texture, gpu.zeros("int", 4), { filter = "linear" })
  fails("as_float is for integers of 8 or 16 bits", gpu.texture, floats(4), { as_float = true })
  fails("did you mean 'linear'", gpu.texture, floats(4), { filter = "liner" })
  fails("no option 'normalised'", gpu.texture, floats(4), { normalised = true })
  local b = floats { 64, 64 }
  fails("box must be a list of sizes", gpu.tensor_map, b)
  fails("it has 1, and b.shape 2", gpu.tensor_map, b, { box = { 4 } })
  fails("is 257, and the limit is 256", gpu.tensor_map, b, { box = { 257, 4 } })
  fails("bytes of shared memory", gpu.tensor_map, b, { box = { 256, 256 } })
  fails("make its last size a multiple of 4", gpu.tensor_map, b, { box = { 4, 3 } })
  fails("make its last size at most 32", gpu.tensor_map, b, { box = { 4, 64 }, swizzle = 128 })
  fails("0, 32, 64 or 128", gpu.tensor_map, b, { box = { 4, 4 }, swizzle = 16 })
  fails("pad the last size to 8", gpu.tensor_map, floats { 4, 5 }, { box = { 4, 4 } })
  fails("multiple of 16 bytes, and it is 8 past one", gpu.tensor_map, b:slice(3), { box = { 4 } })
  fails("one number, which float4 is not", gpu.tensor_map, b:view "float4", { box = { 1, 1 } })]])

simulated("an older card has no tensor maps, and no programmatic launch", [[
  fails("sm_90 or later, and this is sm_80", gpu.tensor_map, counting(4), { box = { 4 } })
  fails("sm_90 or later", module:kernel "increment", { threads = 1, programmatic = true })]], { arch = 80 })

both("a programmatic launch runs direct, in a bench and in a loop", [[
  local x, step = gpu.zeros("int", 1), module:kernel "increment" { grid = 1, block = 1, programmatic = true }
  local function twice() step(x, 0) step(x, 0) end
  twice()
  equal(gpu.bench(twice, { samples = 3 }).graph, true)
  gpu.loop(600, twice)
  equal(x[1], 1204)
  fails("programmatic must be true or false", module:kernel "increment", { threads = 1, programmatic = 1 })]], 90)

both("a stack overflow points to gpu.limits, which mends it", [[
  K.recurse(400, gpu.zeros("int", 1))
  fails("gpu.limits { stack", gpu.sync)
  gpu.limits { stack = 64 << 10 }
  local depth = gpu.zeros("int", 1)
  K.recurse(400, depth)
  equal(depth[1], 400)
  K.crash()
  equal(select(2, pcall(gpu.sync)):find "gpu.limits", nil)]])

on_gpu("textures filter, wrap, and read vectors and integers", [[
  for _, width in ipairs { 8, 5 } do -- in place, and on an array
    local b = counting { 2, width }
    equal(read("sample_2d", gpu.texture(b, { filter = "linear" }), 2, 1), 1.5 + width / 2)
    equal(read("sample_2d", gpu.texture(b), 100, 0), width - 1)
    equal(read("sample_2d", gpu.texture(b, { address = "border" }), 100, 0), 0)
    equal(read("sample_2d", gpu.texture(b, { address = "wrap", normalized = true }), 1 + 2.5 / width, 0.25), 2)
  end
  equal(read("sample_1d", gpu.texture(counting(4), { filter = "linear" }), 2), 1.5)
  equal(read("sample_2d", gpu.texture(gpu.zeros("half", { 1, 16 }):fill(1.5)), 0, 0), 1.5)
  local pixels, got = gpu.zeros("uchar4", { 1, 8 }):fill { 255, 2, 3, 4 }, gpu.zeros("uchar4", 1)
  K.pixel(gpu.texture(pixels), 3, got)
  equal(got[1].w, 4)
  equal(read("sample_2d", gpu.texture(pixels:view "uint8_t", { as_float = true }), 0, 0), 1)]])

on_gpu("surfaces have one or three dimensions too", [[
  local line, cube = gpu.zeros("float", 5), gpu.zeros("float", { 2, 3, 5 })
  K.write_1d(gpu.surface(line), 3)
  K.write_3d(gpu.surface(cube), 4, 1, 1)
  equal(line[4] + cube[25], 14) equal(sum(line) + sum(cube), 14)]])

on_gpu("a struct holds a tensor map and a surface", [[
  local a, b = gpu.zeros("float", { 2, 8 }), gpu.zeros("float", { 2, 8 })
  K.bump_both { x = 4, map = gpu.tensor_map(a, { box = { 2, 4 } }), surface = gpu.surface(b) }
  equal(sum(a), 8) equal(a[5], 1) equal(b[5], 7)]], 90)

on_gpu("a trace shows an array's copies", [[
  local surface = gpu.surface(counting { 3, 5 })
  local trace = gpu.trace(function() K.bump_surface(surface, 0, 0) end)
  equal(#trace, 3)
  equal(trace[1].kind .. trace[2].name .. trace[3].kind, "copybump_surfacecopy")]])

T.gpu_test("the sanitizer refuses descriptors", function()
  T.need_sanitizer(true)
  T.contains(T.script(1, 'gpu.texture(gpu.zeros("float", 4))', "--sanitize").err, "--sanitize cannot check")
end)

T.cpu_test("the CPU device says that descriptors need a GPU", function()
  local script = [[local b = gpu.zeros("float", 4)
    for _, make in ipairs { gpu.texture, gpu.surface } do print(select(2, pcall(make, b))) end
    print(select(2, pcall(gpu.tensor_map, b, { box = { 4 } })))
    local source = "__global__ void k(cudaTextureObject_t t, float *x) { *x = tex2D<float>(t, 0, 0); }"
    print(select(2, pcall(gpu.kernel, source)))]]
  local printed = T.expect(0, T.folder { ["s.lua"] = script }, '"$CULUA" --device cpu s.lua').out
  T.equal(select(2, printed:gsub("needs a GPU", "")), 4)
end)
