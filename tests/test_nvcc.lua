-- Sources with host code. Each run of nvcc costs a second, so tests share their compiles.
local Build = require "culua.compile.build"
local T = require "support"
local core = require "culua.core"
local source = require "culua.compile.source"
local util = require "culua.util"
local equal, fails = T.equal, T.fails

local ONE = T.ONE

local function needing_nvcc(declare)
  return function(name, body)
    declare(name, function()
      T.luaunit.skipIf(not core.toolkit_program "nvcc", "needs nvcc")
      body()
    end)
  end
end

local test, gpu_test, cpu_test = needing_nvcc(T.test), needing_nvcc(T.gpu_test), needing_nvcc(T.cpu_test)

---For a device of that architecture, without one.
local function offline(given, options, arch)
  local job, text = source.job(given, options, "test")
  job.offline, job.arch, job.device_arch = true, job.arch or arch or "sm_90", arch
  local build = Build.start(job, text)
  build:finish()
  return build
end

local function field_of(records, key)
  local values = T.column(records, key)
  table.sort(values)
  return values
end

local PROGRAM = [[
#include <cuda.h>
#include <iostream>
#include <vector>
#include "local.h"
using namespace std;

struct Scale { float by; int64_t plus; };
static __constant__ float bias;
vector<float> results(5);

namespace {
__global__ void scale(Scale s, float *x) {
  extern __shared__ float copy[];
  copy[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = max(sqrt(copy[blockDim.x - 1 - threadIdx.x]), 0.f) * s.by + s.plus + bias + N + FROM_HEADER;
}
}
template <class T, int VALUE> __global__ void put(T *x) {
  static int calls;
  *x = VALUE + sizeof("<<<1>>>") + calls++;
}
#define LAUNCH(kernel, ...) kernel<<<1, dim3(2, 1)>>>(__VA_ARGS__)

int main() {
  float *x;
  if (cudaMalloc(&x, 8) != cudaSuccess) throw runtime_error("no memory");
  cudaMemcpyToSymbol(bias, results.data(), 4);
  LAUNCH(scale, Scale{}, x);
  put<float, (4 >> 1)> << <1, 1 >> > (x);
  cout << results[0] << endl;
}
]]

test("a whole program gives its kernels, structs, variables and instances", function()
  local folder = T.folder { ["app.cu"] = PROGRAM, ["it's $HOME, here/local.h"] = "#define FROM_HEADER 100" }
  local module = gpu.module(gpu.source(folder .. "/app.cu"), {
    defines = { N = 1000 },
    include = folder .. "/it's $HOME, here",
    kernels = { "put<int, 3 + 4>" },
    flags = "-O3 -lcublas -Xcompiler -fopenmp",
  })
  equal(module.compiler, "nvcc")
  module:symbol "bias":write { 0.5 }
  local x, n = gpu.array("float", { 4, 9 }), gpu.zeros("int", 1)
  module:kernel "scale" { grid = 1, block = 2, shared = 8 }({ by = 2, plus = 10 }, x)
  equal(x:read(), { 1116.5, 1114.5 })
  module:kernel "put<int, 3 + 4>"(ONE)(n)
  equal(n[1], 15)
  fails(function() module:kernel "put<float, 2>"(ONE)(n) end, "float")
  equal(module:kernel("scale").signature, "scale(Scale s, float *x)")
end)

test("NVRTC is taken where it serves, and `compiler` decides otherwise", function()
  local kernel = "__global__ void k(float *x) { *x = FLT_MAX; }"
  equal(offline(kernel).info.compiler, "nvrtc")
  equal(offline(kernel, { compiler = "nvcc" }).info.compiler, "nvcc")
  fails(function() offline(kernel, { compiler = "gcc" }) end, "compiler", "nvcc")
end)

test("a header's includes are sought in `include`, and the source's beside it, by every compiler", function()
  local kernel = "__global__ void k(int *x) { *x = 10 * CONFIG + OWN; }"
  local folder = T.folder {
    ["app/app.cu"] = '#include "lib/a.h"\n # include "own.h"\n' .. kernel,
    ["app/macro.cu"] = '#define TEXT(x) #x\n#include TEXT(own.h)\n#include TEXT(lib/a.h)\n' .. kernel,
    ["app/asks.cu"] = '#if __has_include("lib/a.h")\n#include "lib/a.h"\n#endif\n#include "own.h"\n' .. kernel,
    ["other/lib/a.h"] = "#error the source's own comes first",
    ["app/lib/a.h"] = '#include "config.h"',
    ["app/config.h"] = "#define CONFIG 1",
    ["app/own.h"] = "#define OWN 1",
    ["other/config.h"] = "#define CONFIG 2",
    ["other/own.h"] = "#define OWN 2",
  }
  local function result_of(file, options)
    local x = gpu.zeros("int", 1)
    gpu.kernel(gpu.source(folder .. "/app/" .. file), options)(ONE)(x)
    return x[1]
  end
  for _, compiler in ipairs { "nvrtc", "nvcc" } do
    for _, file in ipairs { "app.cu", "macro.cu", "asks.cu" } do
      local options = { include = folder .. "/other", compiler = compiler }
      equal(result_of(file, options), 21)
      T.contains(offline(gpu.source(folder .. "/app/" .. file), options):ptx(), ", 21;")
    end
  end
end)

test("nvcc's compiles are cached, until a header changes", function()
  local folder = T.folder {
    ["app.cu"] = '#include "size.h"\n__global__ void k(Size *x) {}\n#include <vector>',
    ["size.h"] = "typedef int Size;",
  }
  local function compile()
    os.execute "sleep 0.02" -- a header that is as new as the compile is not trusted
    local info = offline(gpu.source(folder .. "/app.cu")).info
    return { info.cached, info.entries[1].symbol }
  end
  equal({ compile(), compile() }, { { false, "_Z1kPi" }, { true, "_Z1kPi" } })
  T.write(folder .. "/size.h", "typedef float Size;")
  equal(compile(), { false, "_Z1kPf" })
end)

test("when both compilers fail, the message is about the mistake and not about host code", function()
  local folder = T.folder {
    ["typo.cu"] = "#include <vector>\n\n__global__ void k(int *x) { *x = nope; }\nint main() {}",
    ["lost.cu"] = '#include <vector>\n#include "lost.h"\n',
  }
  local typo = fails(
    function() offline(gpu.source(folder .. "/typo.cu")) end,
    'typo.cu:3: error: identifier "nope"',
    "__global__ void k"
  )
  T.lacks(typo, "vector")
  fails(function() offline(gpu.source(folder .. "/lost.cu")) end, "lost.cu:2: error: lost.h: No such file")
end)

test("a sweep's rows say which compiler made their kernel", function()
  local results = T.script(
    0,
    [[
local results = gpu.sweep {
  axes = { host = { "", "#include <vector>" } },
  kernel = function(p) return "__global__ void k() {}\n" .. p.host end,
  run = function(_, _, k) k { grid = 1, block = 1 }() end,
  samples = 3,
}
print("made by", results.rows[1].compiler, results.rows[2].compiler)]]
  )
  T.contains(results.out, "made by\tnvrtc\tnvcc")
end)

local HOST = [[
#include <cuda.h>
#include <cuda_fp16.h>
struct Pair { int a, b; static int member() { return 1; } int other(); };
int Pair::other() { return a; }
namespace { __global__ void unnamed(float *x) { *x = 1; } }
__device__ int on_device() { return 1; }
namespace ns {
cudaError_t launch(const Pair &pair, const float *in, size_t n, __half h, cudaStream_t stream) {
  unnamed<<<1, 1, 0, stream>>>(0);
  return cudaGetLastError();
}
}
template <class T> T twice(T x) { return 2 * x; }
extern "C" CUresult start() { return cuInit(0); }
static void hidden() {}
void by_value(Pair) {}
float2 pair() { return {}; }
void many(int, ...) {}
int elsewhere();
static __attribute__((noinline)) int between() { return elsewhere(); }
int main() { return between(); }
]]

test("a library lists its host functions, and why some cannot be called", function()
  local build = offline(HOST, { kernels = { "twice<int>" } })
  local library, log = build.compilation:again({ library = true }):wait()
  assert(library.ok, log)
  equal(field_of(library.entries, "symbol"), field_of(build.info.entries, "symbol"))
  local named = {}
  for _, each in ipairs(library.host_functions) do
    named[each.name] = each
  end
  equal(
    util.sorted_keys(named),
    { "Pair::other", "between", "by_value", "hidden", "main", "many", "ns::launch", "pair", "start", "twice<int>" }
  )
  local launch = named["ns::launch"]
  equal({ launch.refusal, launch.returns_error, launch.returns_status }, { nil, true, false })
  local function facts(p) return { tostring(core.type(p.type)), p.is_const, p.by_reference, p.is_stream } end
  equal(util.map(launch.params, facts), {
    { "Pair", true, true, false },
    { "float *", true, false, false },
    { "unsigned long", false, false, false },
    { "half", false, false, false },
    { "CUstream_st *", false, false, true },
  })
  equal({ named.start.symbol, named.start.returns_status, named.start.refusal }, { "start", true })
  equal({ named["twice<int>"].symbol, named["twice<int>"].refusal }, { "_Z5twiceIiET_S0_" })
  equal(named.hidden.returns, nil)
  for name, reason in pairs {
    ["Pair::other"] = "member",
    hidden = "static",
    by_value = "Pair by value",
    pair = "float2 by value",
    many = "variadic",
    main = "needs elsewhere",
  } do
    T.contains(named[name].refusal, reason)
  end
end)

test("a library whose global variable needs what nothing defines is refused", function()
  local build = offline("int elsewhere(); int early = elsewhere();", { compiler = "nvcc" })
  local library, log = build.compilation:again({ library = true }):wait()
  equal(library.ok, false)
  T.contains(log, "global variable", "needs elsewhere")
end)

local ARCH = "__global__ void k(int *x) { *x = __CUDA_ARCH__; }"

T.test("architecture flags give the code that the driver would pick", function()
  local several = "-gencode arch=compute_75,code=sm_75 -gencode=arch=compute_80,code=[sm_80,compute_80] \z
    -gencode arch=compute_90a,code=sm_90a"
  for _, case in ipairs {
    { "-arch=sm_80", "sm_90", "sm_80 as sm_90" },
    { "-arch=sm_80", "sm_86", "sm_80 as sm_80" },
    { "-arch compute_75 -code sm_80,sm_90", "sm_90", "sm_75 as sm_90" },
    { "-arch=sm_90a", "sm_90", "sm_90a as sm_90a" },
    { "-arch=all", "sm_86", "sm_86 as sm_86" },
    { several, "sm_75", "sm_75 as sm_75" },
    { several, "sm_90", "sm_90a as sm_90a" },
    { several, "sm_100", "sm_80 as sm_100" },
  } do
    local build = offline(ARCH, { flags = case[1] }, case[2])
    equal(build.compilation:ptx():match "%.target (%S+)" .. " as " .. build.info.arch, case[3])
  end
end)

gpu_test("code for an older card runs, and code that cannot is refused", function()
  local x = gpu.zeros("int", 1)
  for _, compiler in ipairs { "nvrtc", "nvcc" } do
    gpu.kernel(ARCH, { flags = "-arch=sm_75", compiler = compiler })(ONE)(x:fill(0))
    equal(x[1], 750)
  end
  local other = gpu.device.arch == "sm_90" and "100a" or "90a"
  local flags = ("-gencode arch=compute_%s,code=sm_%s"):format(other, other)
  fails(function() gpu.kernel(ARCH, { flags = flags }) end, "can run none", "-arch=" .. gpu.device.arch)
end)

T.test("wgmma without sm_90a gets the flag that it needs", function()
  local kernel = '__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); }'
  fails(function() offline(kernel) end, "wgmma", '"-arch=sm_90a"')
  equal(offline(kernel, { flags = "-arch=sm_90a" }).info.arch, "sm_90a")
end)

local NESTED = [[
static __global__ void child(int *x) { x[threadIdx.x] = threadIdx.x + 1; }
__global__ void parent(int *x) { child<<<1, 4>>>(x); }
]]

test("a kernel that launches another is linked", function()
  equal(field_of(offline(NESTED).info.entries, "name"), { "child", "parent" })
end)

gpu_test("a kernel launches another", function()
  local x = gpu.zeros("int", 4)
  gpu.kernel(NESTED, { name = "parent" })(ONE)(x)
  equal(x:read(), { 1, 2, 3, 4 })
end)

cpu_test("dynamic parallelism needs a GPU", function()
  T.luaunit.skipIf(T.on_gpu, "needs the CPU device")
  fails(function() gpu.module(NESTED) end, "needs a GPU", "dynamic parallelism")
end)

test("a module has none of CUB's constants, but keeps what its own namespace cuda holds", function()
  local text = [[
    #include <cub/warp/warp_reduce.cuh>
    namespace cuda { __device__ int calls; __global__ void k() { calls++; } }]]
  for _, compiler in ipairs { "nvrtc", "nvcc" } do
    local info = offline(text, { compiler = compiler }).info
    equal({ #info.globals, info.globals[1].name, #info.entries }, { 1, "cuda::calls", 1 })
  end
end)
