local Build = require "culua.compile.build"
local T = require "support"
local source = require "culua.compile.source"
local util = require "culua.util"
local test, gpu_test, equal = T.test, T.gpu_test, T.equal

local SOURCE = [[
struct Pair { int a, b; };
struct Large { char bytes[5000]; };
__device__ int counter = 5;
namespace n {
__global__ void __launch_bounds__(64) reverse(int n, const float *x, float *y) {
  __shared__ float staged[64];
  staged[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  y[threadIdx.x] = staged[n - 1 - threadIdx.x];
}
}
extern "C" __global__ void add(short amount, int *x) { x[threadIdx.x] += amount + counter; }
__global__ void pair(Pair p, Pair *out) { *out = p; }
extern "C" __global__ void large(Large l, char *out) { *out = l.bytes[*out]; }]]

-- As Triton's are: a fixed block, dynamic shared memory, and two pointers after the kernel's own parameters.
local LIKE_TRITON = [[
// A comment
.version 8.0
.target sm_80
.address_size 64
.extern .shared .align 16 .b8 global_smem[];
.visible .entry put(.param .u64 out, .param .u32 value, .param .u64 scratch, .param .u64 profile)
.reqntid 128
{
  .reg .b32 %r<3>;
  .reg .b64 %rd<2>;
  ld.param.u64 %rd1, [out];
  ld.param.u32 %r1, [value];
  st.volatile.shared.u32 [global_smem], %r1;
  ld.volatile.shared.u32 %r2, [global_smem];
  st.global.u32 [%rd1], %r2;
  ret;
}
]]

local function offline(given, options, arch)
  local job, text = source.job(given, options, "")
  job.offline, job.arch = true, arch or "sm_90"
  local build = Build.start(job, text)
  build:finish()
  return build
end

local function binary(bytes) return gpu.binary(T.write(T.folder() .. "/k.bin", bytes)) end

local cubins = util.memoized(function(arch) return offline(SOURCE, {}, arch).compilation:image() end)

local function entry_of(build, name)
  return util.find(build.info.entries, function(entry) return entry.name == name end)
end

local function tool(name)
  return require("culua.core").toolkit_program(name) or T.skip("needs " .. name)
end

local function fatbin(flags)
  local folder = T.folder { ["k.cu"] = SOURCE }
  T.expect(0, folder, ("%s -fatbin k.cu -o k.fatbin %s"):format(tool "nvcc", flags))
  return T.read(folder .. "/k.fatbin")
end

test("a cubin tells what its compile did", function()
  for _, arch in ipairs { "sm_80", "sm_90", "sm_120" } do
    local compiled, read = offline(SOURCE, {}, arch), offline(binary(cubins[arch]), {}, arch)
    equal(#read.info.entries, 4)
    for _, expected in ipairs(compiled.info.entries) do
      local entry = entry_of(read, expected.name)
      for _, key in ipairs { "symbol", "registers", "shared", "stack", "max_threads", "uses_heap" } do
        equal(entry[key], expected[key], arch .. " " .. key)
      end
      equal(T.column(entry.params, "size"), T.column(expected.params, "size"))
      equal(entry.may_vary, true)
    end
    equal(read.info.globals[1].name, "counter")
    equal(read:signature(entry_of(read, "n::reverse")), "n::reverse(int, float const*, float*)")
    equal({ entry_of(read, "n::reverse").lacks_types, entry_of(read, "pair").lacks_types }, { false, true })
  end
end)

test("a signature is checked against the binary", function()
  local file = binary(cubins.sm_90)
  local build = offline(file, { signature = { add = " short amount ,\n\tint*x", pair = "int p[2], void *" } })
  equal(build:signature(entry_of(build, "add")), "add(short amount, int*x)")
  equal(entry_of(build, "pair").lacks_types, false)
  for _, case in ipairs {
    { "add", "short a", "has 1 parameter, and the binary has 2, of sizes 2, 8" },
    { "add", "short a, int *x,", "has 3 parameters" },
    { "add", "int a, int *x", "parameter 1 (int a) has 4 bytes, and the binary's has 2" },
    { "add", "short a, Pair *x", "parameter 2 (Pair *x) is of no built-in type" },
    { "add", "void, int *x", "no built-in type" },
    { "pair", "int p[-2], void *", "no built-in type" },
    { "n::reverse", "float n, float *x, float *y", "is of type int in the binary" },
    { "n::reverse", "int n, int *x, float *y", "is of type float const* in the binary" },
    { "nonesuch", "int n", "no kernel has that name" },
    { nil, "int n", "for which of 4 kernels" },
  } do
    T.fails(function() offline(file, { name = case[1], signature = case[2] }) end, "k.bin: ", case[3])
  end
  T.fails(function() offline(file, { signature = { "int n" } }) end, "maps kernels to strings")
  T.fails(function() offline(file, { defines = { N = 1 } }) end, "compiled already, so it takes no defines")
  T.fails(function() offline(SOURCE, { signature = "int n" }) end, "a source has its own types")
end)

test("PTX is assembled and read, and Triton's scratch pointers are left out", function()
  tool "ptxas"
  local options = { signature = "int *out, int value" }
  local assembled = offline(binary("\xEF\xBB\xBF" .. LIKE_TRITON:gsub("\n", "\r\n")), options)
  for _, build in ipairs { assembled, offline(binary(assembled.compilation:image()), options) } do
    local entry = build.info.entries[1]
    equal(build:signature(entry), "put(int *out, int value)")
    equal({ entry.scratch_pointers, entry.block_x, entry.block_y, entry.dynamic_arrays }, { 2, 128, 1, 1 })
  end
  equal(assembled.info.entries[1].params[1].loaded_through, false)
  T.fails(function() offline(binary(LIKE_TRITON), { signature = "int *out" }) end, "the binary has 4")
  T.fails(function() offline(binary(LIKE_TRITON), {}, "sm_75") end, "the PTX is for sm_80, and cannot run on sm_75")
  T.fails(function() offline(binary(LIKE_TRITON:sub(1, -20))) end, "ptxas", "line")
  T.fails(function() offline(binary((LIKE_TRITON:gsub("8%.0", "99.0")))) end, "newer than the toolkit")
end)

test("a fatbin gives its nearest code, however it is packed", function()
  for _, mode in ipairs { "none", "speed", "size" } do
    local packing = mode == "none" and "" or " -Xfatbin -compress-all"
    local file = binary(fatbin("-gencode arch=compute_80,code=[sm_80,compute_80] --compress-mode=" .. mode .. packing))
    equal(offline(file, {}, "sm_86").compilation:ptx(), "")
    T.contains(offline(file, {}, "sm_90"):ptx(), ".target sm_80")
    T.fails(function() offline(file, {}, "sm_75") end, "no code for sm_75, only for sm_80, compute_80")
  end
end)

test("what is no binary for this device is refused by name", function()
  T.fails(function() offline(binary(cubins.sm_80)) end, "the cubin is for sm_80, and cannot run on sm_90")
  T.fails(function() offline(binary(cubins.sm_90:sub(1, -9))) end, "damaged or cut short")
  T.fails(function() offline(binary(SOURCE)) end, "no cubin, fatbin or PTX", "gpu.source")
  T.fails(function() offline(binary "") end, "no cubin, fatbin or PTX")
  T.fails(function() offline(gpu.binary "/bin/sh") end, "for the host")
  T.fails(function() gpu.binary "nonesuch.cubin" end, "cannot read")
  T.fails(function() gpu.source "k.ptx" end, "use gpu.binary")
  T.fails(function() gpu.kernel "k.cubin" end, 'gpu.binary("k.cubin")')
  local folder = T.folder { ["k.cubin"] = cubins.sm_90 }
  local result = T.expect(1, folder, [[$CULUA --device cpu -e 'gpu.module(gpu.binary "k.cubin")']])
  T.contains(result.err, "k.cubin: the CPU device runs only CUDA source")
end)

local function fuzz(bytes, rounds, reach)
  local path, refused = T.folder() .. "/k.bin", 0
  math.randomseed(17)
  for round = 1, rounds do
    local damaged = round % 8 == 0 and bytes:sub(1, math.random(#bytes - 1)) or bytes
    for _ = 1, round % 8 do
      local at, byte = math.random(reach), math.random(0, 1) * 255 ~ math.random(0, 3)
      damaged = damaged:sub(1, at - 1) .. string.char(byte) .. damaged:sub(at + 1)
    end
    util.write_file(path, function(put) put(damaged) end)
    local ok, problem = pcall(offline, gpu.binary(path))
    if not ok then T.lacks(problem, "the compiler ") end -- as in "was killed by signal 11"
    refused = refused + (ok and 0 or 1)
  end
  T.between(refused, rounds // 10, rounds - 1)
end

test("damaged cubins never crash the reader", function()
  local small = offline("__device__ int g; __global__ void k(int n, int *x) { x[n] = g++; }").compilation:image()
  fuzz(small, 800, #small)
end)

test("damaged fatbins never crash the reader", function()
  fuzz(fatbin "-gencode arch=compute_90,code=sm_90 --compress-mode=speed -Xfatbin -compress-all", 300, 128)
end)

test("culua compile takes binaries, and prints machine code with the source's lines", function()
  local folder = T.folder { ["k.cu"] = SOURCE, ["k.cubin"] = cubins.sm_90 }
  T.contains(T.expect(0, folder, "$CULUA compile k.cubin").out, "add(<2 bytes>, <8 bytes>)", "n::reverse(int,")
  T.contains(T.expect(1, folder, "$CULUA compile k.cubin --ptx").err, "has no PTX")
  tool "nvdisasm"
  local marked = T.expect(0, folder, "$CULUA compile k.cu --sass").out
  T.matches(marked, "// k.cu:8  __syncthreads%(%);\n +/%*%x+%*/ +BAR")
  equal(marked:gsub("// k.cu[^\n]*\n", ""), T.expect(0, folder, "$CULUA compile k.cubin --sass").out)
end)

test("under nvcc too, the toolkit's inlined code is shown under the line that called it", function()
  tool "nvcc"
  tool "nvdisasm"
  local folder = T.folder { ["k.cu"] = "#include <cuda_fp16.h>\n__global__ void k(half *x, float y) { *x = y; }" }
  local marked = T.expect(0, folder, "$CULUA compile k.cu --sass --compiler nvcc").out
  T.lacks(T.contains(marked, "// k.cu:2", "F16"), "cuda_fp16")
end)

test("the CPU device has no cubin", function()
  T.luaunit.skipIf(T.on_gpu, "needs the CPU device")
  T.fails(function() T.kernel("add"):sass() end, "the CPU device runs no cubin")
end)

test("a binary is launched, swept and run again from its results, on the simulated driver", function()
  local libraries = T.program:gsub("[^/]*$", "simulator")
  T.luaunit.skipIf(not require("culua.core").stat(libraries .. "/libcuda.so.1"), "needs `make simulator`")
  tool "ptxas"
  -- The simulator knows this kernel by its name.
  local ptx = offline("__global__ void increment(int *x, long long at) { x[at]++; }"):ptx()
  local folder = T.folder {
    ["k.cubin"] = offline(binary(ptx), {}, "sm_90").compilation:image(),
    ["put.ptx"] = LIKE_TRITON,
    ["s.lua"] = [[
      assert(gpu.kernel(gpu.binary "k.cubin"):cubin() == gpu.binary("k.cubin").bytes)
      print(pcall(gpu.kernel, gpu.binary "put.ptx"))
      local put = gpu.kernel(gpu.binary "put.ptx", { signature = "int *out, int value" })
      print(pcall(put, { grid = 1, block = 64, shared = 4 }))
      print(pcall(put { grid = 1, block = 128, shared = 4 }, gpu.null))
      gpu.sweep {
        axes = { at = { 0, 1 } },
        kernel = function() return gpu.binary "k.cubin" end,
        setup = function() return gpu.zeros("int", 2) end,
        run = function(p, x, k) k { grid = 1, block = 1 }(x, p.at) end,
        check = function(p, x) return x[p.at + 1] == 1 end }]],
  }
  local culua = "env -u CUDA_VISIBLE_DEVICES ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 "
    .. ("LD_PRELOAD=libcuda.so.1 LD_LIBRARY_PATH=%s $CULUA "):format(T.quote(libraries))
  local out = T.expect(0, folder, culua .. "s.lua --out r.jsonl").out
  T.contains(out, "put(<8 bytes>, <4 bytes>, <8 bytes>, <8 bytes>); give them", "block = { 128, 1, 1 }")
  T.contains(out, "put(int *out, int value) takes 2 arguments, got 1")
  T.expect(0, folder, "rm k.cubin put.ptx && " .. culua .. "rerun r.jsonl")
  T.lacks(T.expect(0, folder, "$CULUA report r.jsonl --format html").out, "\127ELF")
end)

local function check_runs(file)
  local module = gpu.module(file, { signature = { add = "short amount, int *x", pair = "int p[2], void *out" } })
  local x, y, sums = gpu.array("float", { 1, 2, 3 }), gpu.zeros("float", 3), gpu.zeros("int", 2)
  local reverse = module:kernel "reverse" { grid = 1, block = 3 }
  reverse(3, x, y)
  equal(y:read(), { 3, 2, 1 })
  module:kernel "pair"(T.ONE)({ 10, 20 }, sums)
  module:kernel "add" { grid = 1, block = 2 }(1, sums)
  equal(sums:read(), { 16, 26 })
  equal(module:symbol("counter"):view("int")[1], 5)
  T.between(gpu.bench(function() reverse(3, x, y) end).median, 1e-7, 1e-3)
  T.fails(function() reverse(3, sums, y) end, "argument 2")
  T.fails(function() module:kernel "large" end, "large(<5000 bytes>, <8 bytes>)", "signature =")
end

gpu_test("a cubin runs", function()
  local cubin = gpu.kernel(SOURCE, { name = "add" }):cubin()
  check_runs(binary(cubin))
  equal(gpu.kernel(binary(cubin), { name = "reverse" }):cubin(), cubin)
end)

gpu_test("PTX runs", function()
  tool "ptxas"
  check_runs(binary(gpu.kernel(SOURCE, { name = "add" }):ptx()))
  local put, out = gpu.kernel(binary(LIKE_TRITON), { signature = "int *out, int value" }), gpu.zeros("int", 1)
  put { grid = 1, block = 128, shared = 4 }(out, 7)
  equal(out[1], 7)
  T.fails(function() put { grid = 1, block = 64, shared = 4 } end, "block = { 128, 1, 1 }")
  T.fails(function() put { grid = 1, block = 128 } end, "shared = ")
end)

gpu_test("a fatbin runs", function() check_runs(binary(fatbin("-arch=" .. gpu.device.arch))) end)

gpu_test("a kernel gives its machine code", function()
  tool "nvdisasm"
  T.contains(gpu.kernel(SOURCE, { name = "reverse" }):sass(), "__syncthreads();", "BAR")
end)

gpu_test("a cubin of Triton's runs", function()
  T.need_python "triton, torch"
  local folder = T.folder {
    ["make.py"] = [[
import torch, triton, triton.language as tl

@triton.jit
def share(x, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    values = tl.load(x + i, mask=i < n, other=0.0)
    tl.store(out + i, values / tl.sum(values), mask=i < n)

x = torch.ones(1000, device="cuda")
compiled = share[(1,)](x, torch.empty_like(x), 1000, BLOCK=1024)
open("share.cubin", "wb").write(compiled.asm["cubin"])
print(32 * compiled.metadata.num_warps, compiled.metadata.shared)
]],
  }
  local block, shared = T.expect(0, folder, "TRITON_CACHE_DIR=$PWD/cache python3 make.py").out:match "(%d+) (%d+)\n$"
  local share = gpu.kernel(gpu.binary(folder .. "/share.cubin"), { signature = "const float *x, float *out, int n" })
  local x, out = gpu.zeros("float", 1000), gpu.zeros("float", 1000)
  x:fill(3)
  local launch = share { grid = 1, block = tonumber(block), shared = tonumber(shared) }
  launch(x, out, 1000)
  T.near(out[1000], 1e-3, 1e-8)
  T.between(gpu.bench(function() launch(x, out, 1000) end).median, 1e-7, 1e-3)
end)
