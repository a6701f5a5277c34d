-- Which toolkit is taken for a card and a driver. The choice goes by the names of files, so most toolkits here are
-- empty ones. The tests that compile with CUDA 12 need its wheels in build/cuda12-wheels.
local T = require "support"
local core = require "culua.core"

local H100, V100, OLD_DRIVER = {}, { arch = 70 }, { driver = 12040 }
local SITE = "lib/python3.12/site-packages"

-- The files of each part of a toolkit, by the folder that CUDA 12's wheel gives it.
local function parts_of(version)
  local major = version:match "%d+"
  return {
    cuda_nvrtc = { "lib/libnvrtc.so." .. major, "lib/libnvrtc-builtins.so." .. version, "include/nvrtc.h" },
    cuda_runtime = { "lib/libcudart.so." .. major, "include/cuda.h", "include/cuda_fp16.h" },
    cuda_cupti = { "lib/libcupti.so." .. major, "include/cupti.h" },
    cuda_nvcc = { "include/crt/mma.h" },
    cuda_cccl = { "include/cuda/std/cstdint" },
  }
end

local function lay_out(version, folder_of, only)
  for part, files in pairs(parts_of(version)) do
    for _, file in ipairs((not only or only:find(part)) and files or {}) do
      T.write(folder_of(part) .. "/" .. file, "")
    end
  end
end

local function add_program(path) T.shell("chmod +x " .. T.quote(T.write(path, "#!/bin/sh\n"))) end

local function installed(version, root)
  root = root or core.realpath(T.folder())
  lay_out(version, function() return root end)
  add_program(root .. "/bin/nvcc")
  return root
end

local function add_wheels(site, version, only)
  lay_out(version, function(part) return site .. "/nvidia/" .. (version >= "13" and "cu13" or part) end, only)
end

-- A prefix with a culua in it, as pip leaves one. Its name holds what a pattern or a shell would take amiss.
local function environment(site)
  local prefix = core.realpath(T.folder()) .. "/it's [a] {b,c}*"
  site = prefix .. "/" .. (site or SITE)
  T.write(site .. "/culua-1.dist-info/RECORD", "")
  T.write(site .. "/pip/__init__.py", "")
  add_program(prefix .. "/bin/python3.12")
  T.expect(0, prefix, 'ln "$CULUA" bin/culua || cp "$CULUA" bin/culua')
  return prefix, site
end

local function variables(set)
  local words, none = {}, T.folder()
  local all = { CULUA_CUDA = "", CUDA_HOME = "", CUDA_PATH = "", CONDA_PREFIX = "" }
  all.PYTHONUSERBASE, all.XDG_DATA_HOME = none, none
  for name, value in pairs(require("culua.util").merged(all, set or {})) do
    words[#words + 1] = name .. "=" .. T.quote(value)
  end
  return table.concat(words, " ")
end

local ASK = [[
local core, _ = require "culua.core", gpu.device
local nvrtc, include, version = core.toolkit()
local state = core.toolkit_state()
state.nvrtc, state.include, state.version, state.nvcc = nvrtc, include, version, core.toolkit_program "nvcc"
print(core.encode(state))]]

local function run(status, card, prefix, set, arguments, script)
  return T.simulate(status, card, arguments, script, variables(set), (prefix or environment()) .. "/bin/culua")
end

local function chosen(card, prefix, set) return T.decode(run(0, card, prefix, set, "s.lua", ASK).out) end

T.test("an old card or driver passes over CUDA 13, and nvcc and CUPTI go with the choice", function()
  local new, old = installed "13.0", installed "12.9"
  local roots = { [H100] = new, [V100] = old, [OLD_DRIVER] = old, [{ arch = 60 }] = old, [{ arch = 75 }] = new }
  for card, root in pairs(roots) do
    local found = chosen(card, nil, { CUDA_HOME = new, CUDA_PATH = old })
    T.equal({ found.include, found.nvcc }, { root .. "/include", root .. "/bin/nvcc" })
    T.contains(found.cupti, root)
  end
end)

T.test("an NVRTC that is too old is passed over, but its nvcc serves", function()
  local prefix, site = environment()
  add_wheels(site, "12.9")
  local old = installed "12.4"
  local found = chosen(H100, prefix, { CUDA_HOME = installed "13.0", CUDA_PATH = old })
  T.equal({ found.version, found.nvcc }, { "12.9", old .. "/bin/nvcc" })
  T.equal(chosen(V100, nil, { CUDA_HOME = old, CUDA_PATH = installed "12.8" }).version, "12.8")
end)

T.test("a card that came after CUDA 12.8 gets the newest toolkit that its driver can use", function()
  local set = { CUDA_HOME = installed "12.8", CUDA_PATH = installed "13.99", CONDA_PREFIX = installed "12.99" }
  T.equal(chosen({ arch = 120 }, nil, set).version, "12.8")
  T.equal(chosen({ arch = 121 }, nil, set).version, "13.99")
  T.equal(chosen({ arch = 103, driver = 12090 }, nil, set).version, "12.99")
end)

T.test("conda's headers are those under targets, and a toolkit is found by its nvcc on the PATH", function()
  local root = core.realpath(T.folder { ["include/zlib.h"] = "" })
  local target = T.shell("uname -m"):find "x86" and "x86_64" or "sbsa"
  local under = ("%s/targets/%s-linux"):format(root, target)
  lay_out("12.99", function() return under end)
  add_program(root .. "/bin/nvcc")
  T.equal(chosen(H100, nil, { CONDA_PREFIX = root }).include, under .. "/include")
  T.expect(0, under, "mkdir bin && ln -s ../../../bin/nvcc bin")
  local found = chosen({ arch = 103, driver = 12090 }, nil, { PATH = under .. "/bin:" .. os.getenv "PATH" })
  T.equal({ found.include, found.nvcc }, { under .. "/include", root .. "/bin/nvcc" })
end)

T.test("the wheels of both versions are told apart, wherever Python keeps them", function()
  for _, place in ipairs { SITE, "lib/python3.12/dist-packages", "lib64/python3.12/site-packages" } do
    local prefix, site = environment(place)
    add_wheels(site, "13.0")
    add_wheels(site, "12.9")
    T.equal(chosen(H100, prefix).include, site .. "/nvidia/cu13/include")
    local found = chosen(V100, prefix)
    T.equal({ found.include, found.is_whole }, { site .. "/nvidia/cuda_runtime/include", true })
    T.equal(found.cupti, site .. "/nvidia/cuda_cupti/lib/libcupti.so.12")
  end
end)

T.test("PyTorch's wheels give way to a whole toolkit, and are made whole by the user's own", function()
  local prefix, site = environment()
  add_wheels(site, "12.8", "cuda_nvrtc cuda_runtime cuda_cupti")
  local user = T.folder()
  local set = { CUDA_HOME = installed "12.9", PYTHONUSERBASE = user }
  add_wheels(user .. "/lib/python3.9/site-packages", "12.8", "cuda_nvcc cuda_cccl")
  T.equal(chosen(V100, prefix, set).version, "12.9")
  add_wheels(user .. "/" .. SITE, "12.8", "cuda_nvcc cuda_cccl")
  T.equal(chosen(V100, prefix, set).version, "12.8")
  T.write(prefix .. "/pyvenv.cfg", "home = /nowhere\ninclude-system-site-packages = false\n")
  T.equal(chosen(V100, prefix, set).version, "12.9")
end)

T.test("CULUA_CUDA is never passed over, and doctor says why it does not suit", function()
  local set = { CULUA_CUDA = installed "13.0", CUDA_HOME = installed "12.9" }
  T.contains(run(1, V100, nil, set, "doctor").out, "NVRTC 13.0", "cannot compile for sm_70", "Unset CULUA_CUDA")
  T.contains(run(1, OLD_DRIVER, nil, set, "doctor").out, "too new for the driver", "CUDA 12.9 toolkit")
  set.CULUA_CUDA = installed "12.4"
  T.contains(run(1, H100, nil, set, "doctor").out, "NVRTC 12.4", "too old")
end)

-- Runs the command of a remedy with a Python that only prints its arguments.
local function arguments_in(remedy, prefix)
  local echo = T.write(prefix .. "/bin/python3.12", "#!/bin/sh\nprintf '%s\\n' \"$@\"\n")
  T.shell(("ln -sf %s %s/bin/python3"):format(T.quote(echo), T.quote(prefix)))
  return T.expect(0, prefix, "PATH=$PWD/bin:$PATH; " .. remedy:match "Run: (.*)").out
end

T.test("the remedy is for the way that culua was installed, and what it installs is found", function()
  local prefix, site = environment()
  local set = { CUDA_HOME = installed "12.9", XDG_DATA_HOME = prefix }
  T.equal(arguments_in(chosen(V100, prefix, set).remedy, prefix), "-m\npip\ninstall\nculua[cu12]\n")
  core.remove_tree(site .. "/culua-1.dist-info")
  local card = { arch = 103, driver = 12090 }
  local arguments = arguments_in(chosen(card, prefix, set).remedy, prefix)
  T.contains(arguments, "==12.9.*\n")
  add_wheels(arguments:match "%-%-target\n([^\n]*)", "12.99")
  T.equal(chosen(card, prefix, set).version, "12.99")
end)

T.test("the build takes the toolkit that a run would", function()
  T.need "cc"
  local new, old = installed "13.0", installed "12.9"
  local folder = T.folder()
  add_program(folder .. "/bin/nvdisasm")
  add_program(folder .. "/bin/nvidia-smi")
  T.write(folder .. "/bin/nvidia-smi", '#!/bin/sh\n[ $# = 0 ] && echo "| CUDA Version: $CUDA |" || echo "$CARD"\n')
  local roots = { ["CUDA=13.0 CARD=9.0"] = new, ["CUDA=13.0 CARD=7.0"] = old, ["CUDA=12.4 CARD=9.0"] = old }
  for machine, root in pairs(roots) do
    local command = "PIP_NO_INDEX=1 CUDA_MAJOR= PATH=$PWD/bin:$PATH %s %s %s/.make/cuda.sh build"
    local set = variables { CUDA_HOME = new, CUDA_PATH = old }
    T.equal(T.expect(0, folder, command:format(machine, set, T.quote(T.root))).out, root .. "\n")
  end
end)

T.test("a card that is newer than the toolkit runs its generation's code, or is refused with the remedy", function()
  local result = T.simulate(0, { arch = 109 }, "doctor")
  T.matches(result.out, "warning +versions +NVRTC compiles for sm_10%d.*does not know sm_109.*ok +kernel")
  T.matches(T.simulate(1, { arch = 990 }, "doctor").out, "FAILED +versions +NVRTC %S+ cannot compile for sm_990.*%. %u")
end)

-- An environment with CUDA 12's real wheels.
local function with_cuda_12()
  local wheels = core.realpath(T.root .. "/build/cuda12-wheels/nvidia")
  T.luaunit.skipIf(not wheels, "needs CUDA 12's wheels in build/cuda12-wheels")
  local prefix, site = environment()
  assert(core.make_link(site .. "/nvidia", wheels))
  return prefix
end

T.test("with CUDA 12's wheels, kernels compile quietly and run on a V100 and under a 12.4 driver", function()
  local script = [==[
    local increment = gpu.kernel [[
      #include <cub/block/block_reduce.cuh>
      #include <mma.h>
      __global__ void increment(int *x, long long at) { x[at]++; }]]
    local x = gpu.zeros("int", 1)
    increment { grid = 1, block = 1 }(x, 0)
    print(x[1], require("culua.results.journal").device_record("0", gpu.device).nvrtc)]==]
  local prefix = with_cuda_12()
  for _, card in ipairs { V100, OLD_DRIVER } do
    local result = run(0, card, prefix, nil, "s.lua", script)
    T.equal({ result.out, result.err }, { "1\t12.9\n", "" })
  end
end)

T.test("one run uses a toolkit for each architecture", function()
  local _, _, version = core.toolkit()
  T.luaunit.skipIf(version < "13", "needs CUDA 13")
  local script = [[
    local Build, source = require "culua.compile.build", require "culua.compile.source"
    for _, arch in ipairs { "sm_110", "sm_70", "sm_110" } do
      local job, text = source.job("__global__ void k() {}", { cache = false }, "test")
      job.offline, job.arch = true, arch
      io.write(Build.start(job, text):finish().compiler_version:match "%d+", " ")
    end]]
  local set = { CUDA_HOME = core.toolkit():match "^(.*)/lib[^/]*/" }
  T.equal(run(0, H100, with_cuda_12(), set, "s.lua", script).out, "13 12 13 ")
end)

-- The simulator launches few of these kernels, but loads them all, and refuses code for another card.
local COMPILE_ALL = [==[
local root = %q
local function attempt(body, ...)
  local ok, problem = pcall(function(...)
    body(...)
    gpu.sync()
  end, ...)
  assert(ok or problem:find "801 from cuLaunchKernel", problem)
end
for _, type in ipairs { "half", "bf16", "float", "double", "int", "__nv_fp8_e4m3" } do
  local x = gpu.zeros(type, 64)
  attempt(gpu.random, type, 64)
  attempt(x.sum, x)
  attempt(x.mean, x)
  attempt(x.to, x, "unsigned char")
end
attempt(gpu.random, "float", 64, { distribution = "normal" })
attempt(gpu.expect, gpu.zeros("float", 64), gpu.zeros("half", 64))
attempt(gpu.bench, function() gpu.kernel "__global__ void k() { free(malloc(1)); }" { grid = 1, block = 1 }() end)
local nothing = gpu.kernel "__global__ void compute(double seconds, double power) {}" { grid = 1, block = 1 }
gpu.bench(function() nothing(0, 0) end)
local count = 0
for _, name in ipairs { "atomics", "clocks", "gemm", "phases", "saxpy" } do
  for text in io.open(root .. "/scripts/" .. name .. ".lua"):read "a":gmatch "%%[%%[\n(.-)%%]%%]" do
    if text:find "__global__" and gpu.module(text) then count = count + 1 end
  end
end
local tiles = { TILE_M = 64, TILE_N = 64, TILE_K = 8, WORK_M = 4, WORK_N = 4, PAD = 4, PREFETCH = 1 }
gpu.kernel(gpu.source(root .. "/kernels/examples/gemm.cu"), { defines = tiles })
package.path = ("%%s/scripts/?/init.lua;%%s/scripts/?.lua"):format(root, root)
attempt(require("mcml").simulate, { photons = 9, layers = { { n = 1.5, mua = 9, mus = 1, g = 0 } } })
print(count)]==]

for _, arch in ipairs { 60, 70, 75, 100, 120 } do
  T.test(("the experiments and culua's own kernels compile for sm_%d, or say why not"):format(arch), function()
    local program = arch < 75 and with_cuda_12() .. "/bin/culua" or nil
    local set = program and variables() or ""
    T.between(tonumber(T.simulate(0, { arch = arch }, "s.lua", COMPILE_ALL:format(T.root), set, program).out), 7, 99)
    local tensor = T.simulate(1, { arch = arch }, T.quote(T.root .. "/scripts/tensor.lua"), nil, set, program)
    T.contains(tensor.err, "an sm_90 card", "this is sm_" .. arch)
  end)
end
