-- culua doctor
local Build = require "culua.compile.build"
local Printer = require "culua.report.printer"
local State = require "culua.script.state"
local core = require "culua.core"
local make_gpu = require "culua.script.gpu"
local options = require "culua.cli.options"
local sass = require "culua.compile.sass"
local source = require "culua.compile.source"
local units = require "culua.units"
local util = require "culua.util"

local command = {}

local gpu = make_gpu(State.new(Printer.new "table"))

local KERNEL = [[
__global__ void twice(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = 2 * x[i];
}]]

---@param parser Parser
function command.declare(parser)
  parser:description "Checks the driver, the compilers and the GPU, then runs and verifies a kernel. Each failure \z
    comes with its remedy."
  options.declare_device(parser)
end

---@param arch? string
---@param compiler? "nvcc"
---@return Build
local function compile_for(arch, compiler)
  local job, text = source.job(KERNEL, { cache = false, compiler = compiler or "nvrtc" }, "doctor")
  job.offline, job.arch = arch ~= nil, arch
  local build = Build.start(job, text)
  build:finish()
  return build
end

---@param compiler? "nvcc"
---@return Build
local function compile_for_a_gpu(compiler) return compile_for(not gpu.device.driver and "sm_80" or nil, compiler) end

---@return string found
---@return string? warning
local function check_nvrtc()
  local has_device, problem, kind = core.attempt(function() return gpu.device end) -- which decides among toolkits
  if kind == "interrupt" then core.rethrow(problem, kind) end
  local path, _, version = core.toolkit()
  if not has_device then compile_for "sm_80" end
  local state = core.toolkit_state()
  return ("%s, %s"):format(version, path),
    not state.is_whole and "it lacks headers that kernels include, such as CUB's. " .. state.remedy or nil
end

---@return string found
---@return string? warning
local function check_versions()
  local arch = compile_for(nil).info.arch
  if not gpu.device.driver or arch == gpu.device.arch then return "NVRTC compiles for this device" end
  return ("NVRTC compiles for %s, which this device runs"):format(arch),
    ("it does not know %s itself. %s"):format(gpu.device.arch, core.toolkit_state().remedy)
end

---@param name string
---@param use string what the program is needed for
---@param trial fun(): string? tries it, and may give its version
---@return string found
---@return string? warning
local function check_program(name, use, trial)
  local path, remedy = core.toolkit_program(name), core.toolkit_state().remedy_for_programs
  if not path then return "not found", ("%s. %s"):format(use, remedy) end
  local ok, result, kind = core.attempt(trial)
  if ok then return result and ("%s, %s"):format(result, path) or path end
  if kind == "interrupt" then core.rethrow(result, kind) end
  return path, ("%s, and it fails: %s\n%s"):format(use, tostring(result):match "(.-)%s*$", remedy)
end

---@return string found
---@return string? warning
local function check_nvcc()
  local function trial() return compile_for_a_gpu("nvcc").info.compiler_version end
  return check_program("nvcc", "sources with host code need it and g++", trial)
end

---@return string found
---@return string? warning
local function check_nvdisasm()
  return check_program("nvdisasm", "machine code is shown with it", function()
    local build = compile_for_a_gpu()
    sass.of(build, build.compilation:image())
  end)
end

---@return string found
---@return string? warning
local function check_cupti()
  local state = core.toolkit_state()
  if state.cupti then return state.cupti end
  if not gpu.device.driver then return "not needed on the CPU device" end
  return "not found", "traces and counters need it. " .. state.remedy
end

---@return Conditions
local function present_conditions()
  local _ <close> = core.watch()
  return core.conditions()
end

---@param count integer
---@return string
local function processes(count) return count == 1 and "1 other process" or count .. " other processes" end

---@return string found
---@return string? warning
local function check_partition()
  local state, parts, warnings = present_conditions(), {}, {}
  if state.mig then
    local count = state.on_other_slices
    parts[1] = "a MIG slice"
    if count ~= 0 then
      warnings[1] = ("the card's power and clocks are shared with %s on other slices"):format(
        count and processes(count) or "whatever runs"
      )
    end
  end
  if state.mps then
    parts[#parts + 1] = "an MPS client"
    warnings[#warnings + 1] = "MPS may grant only a share of the SMs. See CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"
  end
  if #parts == 0 then return "the whole device" end
  return ("%s, with %d SMs"):format(table.concat(parts, " and "), gpu.device.sms),
    warnings[1] and table.concat(warnings, "; ")
end

---@return string found
---@return string? warning
local function check_neighbours()
  local state = present_conditions()
  if not state.gpu then return "not watched on the CPU device" end
  if not state.others then
    return "unknown",
      "NVML is missing, refuses, or hides processes from this container. Make sure that the GPU is yours alone"
  end
  return processes(state.others), state.others > 0 and "they will disturb timings. nvidia-smi lists them" or nil
end

---@return string found
---@return string? warning
local function check_throttling()
  local state = present_conditions()
  if not state.gpu then return "not watched on the CPU device" end
  if state.throttled_by == nil then return "unknown, since NVML does not tell" end
  if not state.throttled_by then return "none" end
  return "by " .. state.throttled_by, "the clock is lowered. See nvidia-smi -q -d PERFORMANCE"
end

---Each returns what it found, and perhaps a warning; or raises. Those after the first two need them both.
---@type { [1]: string, [2]: fun(): string, string? }[]
local CHECKS = {
  { "NVRTC", check_nvrtc },
  {
    "device",
    function()
      local device = gpu.device
      return device.driver and ("%s, %s, driver for CUDA %s"):format(device.name, device.arch, device.driver)
        or device.name
    end,
  },
  { "versions", check_versions },
  { "nvcc", check_nvcc },
  { "nvdisasm", check_nvdisasm },
  { "CUPTI", check_cupti },
  {
    "watchdog",
    function()
      if not gpu.device.watchdog then return "none" end
      return "on",
        "a display uses this GPU, so kernels are stopped after a few seconds. Keep launches short, or use another GPU"
    end,
  },
  {
    "memory",
    function()
      local free, total = gpu.free_memory(), gpu.device.memory
      return ("%.1f of %.1f GiB free"):format(free / 2 ^ 30, total / 2 ^ 30),
        free < total / 4 and "most of it is taken. nvidia-smi shows by what" or nil
    end,
  },
  { "partition", check_partition },
  { "neighbours", check_neighbours },
  { "throttling", check_throttling },
  {
    "kernel",
    function()
      local twice, x, y = gpu.kernel(KERNEL), gpu.array("float", gpu.range(1, 1000)), gpu.alloc("float", 1000)
      local measurement = gpu.bench(function() twice { threads = 1000 }(1000, x, y) end)
      gpu.expect(y, gpu.range(2, 2000, 2))
      return "ran in " .. units.duration(measurement.median) .. ", and its result is right",
        util.index_of(measurement.flags, "ungated") and "launches block. Unset CUDA_LAUNCH_BLOCKING for true timings"
          or nil
    end,
  },
}

---@param given { device?: string }
---@return integer
function command.run(given)
  options.adopt { device = options.device(given.device) }
  local failures = 0
  for number, check in ipairs(CHECKS) do
    if number > 2 and failures > 0 then break end
    local ok, found, warning = core.attempt(check[2])
    if warning == "interrupt" then core.rethrow(found, warning) end
    failures = failures + (ok and 0 or 1)
    util.output(
      ("%-8s %-11s %s%s\n"):format(
        not ok and "FAILED" or warning and "warning" or "ok",
        check[1],
        found,
        ok and warning and ": " .. warning or ""
      )
    )
  end
  return math.min(failures, 1)
end

return command
