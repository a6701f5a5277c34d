-- Measures work, and puts all that the device saw of it into a recording. Nothing is judged here.
local Module = require "culua.compile.module"
local bench = require "culua.gpu.bench"
local code = require "culua.explain.code"
local core = require "culua.core"
local places = require "culua.explain.places"
local util = require "culua.util"

local collect = {}

---@class Counts of one instruction, over all warps; a recording leaves out what is 0
---@field executed integer by warps
---@field lanes integer threads that were at it,
---@field enabled_lanes integer and whose predicate was true
---@field splits integer times that a branch sent a warp's threads different ways
---@field sectors integer of 32 bytes, in global memory
---@field ideal_sectors integer
---@field tags integer cache lines that were looked up
---@field local_sectors integer
---@field wavefronts integer passes through shared memory
---@field ideal_wavefronts integer

---@class Operation a kernel's launch, a copy or a fill, as the worker lists it
---@field name string
---@field file integer
---@field line integer
---@field time? number
---@field symbol? string this and the rest are of kernels
---@field grid integer[]
---@field block integer[]
---@field shared integer
---@field registers integer

---@alias Sightings { stalls?: table<string, table<string, integer>>, counts?: table<string, Counts> } by offset

---@class Evidence from the worker
---@field operations Operation[]
---@field refusals? table<string, string> why there is no "trace", or no "stalls", "counts" or "counters"
---@field multiprocessor? Multiprocessor
---@field counters? (number?)[][] for each of the first launches
---@field kernels? table<string, table<string, Sightings>> by symbol, and by their cubins' checksums
---@field cubins? { crc: integer, size: integer, bytes: string }[]

---@class Multiprocessor
---@field registers integer
---@field shared integer
---@field reserved_shared integer for each block
---@field blocks integer
---@field double_cost integer the time of a double operation, in float ones

---@class Recorded one kernel over all its launches; or all copies, or all fills
---@field name string
---@field symbol? string
---@field launches integer
---@field time? number by the profiler's clock
---@field site? SourcePlace of the longest launch, which the next four are of too
---@field grid integer[]
---@field block integer[]
---@field shared integer
---@field registers integer
---@field spills? integer
---@field counters? table<string, number> summed over some of its launches
---@field counted? number the time of those
---@field steps? Step[] without those that are known not to have run
---@field places? SourcePlace[]

---@class Recording
---@field time number
---@field flags string[]
---@field footprint integer
---@field device gpu.Device
---@field multiprocessor? Multiprocessor
---@field kernels Recorded[] in order of first launch
---@field refusals table<string, string>

local BUSY = ".pct_of_peak_sustained_elapsed"

-- A unit's share of its peak becomes the seconds for which it was busy.
local COUNTERS = {
  duration = "gpu__time_duration.sum",
  cycles = "sm__cycles_elapsed.max",
  mean_active_cycles = "sm__cycles_active.avg",
  most_active_cycles = "sm__cycles_active.max",
  warp_cycles = "sm__warps_active.avg",
  executed = "sm__inst_executed.sum",
  dram_bytes = "dram__bytes.sum",
  l2_sectors = "lts__t_sectors.sum",
  l2_requests = "lts__xbar2lts_cycles_active.avg" .. BUSY,
  l2_replies = "lts__lts2xbar_cycles_active.avg" .. BUSY,
  l2_tags = "lts__t_tag_requests.avg" .. BUSY,
  l2_data = "lts__d_sectors.avg" .. BUSY,
  atomics = "lts__d_atomic_input_cycles_active.max" .. BUSY,
  mean_atomics = "lts__d_atomic_input_cycles_active.avg" .. BUSY,
  l1 = "l1tex__data_pipe_lsu_wavefronts.avg" .. BUSY,
  tensor = "sm__pipe_tensor_cycles_active.avg" .. BUSY,
}
local COUNTER_KEYS = util.sorted_keys(COUNTERS)

local MOST_LOGGED = 10000

---@param bytes string
---@return Evidence
local function decode(bytes)
  local text, at = string.unpack("z", bytes)
  local evidence = core.decode(text) --[[@as Evidence]]
  for _, cubin in ipairs(evidence.cubins or {}) do
    cubin.bytes, at = bytes:sub(at, at + cubin.size - 1), at + cubin.size
  end
  return evidence
end

---@param kernel Recorded
---@param values (number?)[]
---@param time? number of that launch
local function add_counters(kernel, values, time)
  local sums = kernel.counters or {}
  local seconds = 1e-9 * (values[util.index_of(COUNTER_KEYS, "duration")] or 0)
  for i, key in ipairs(COUNTER_KEYS) do
    local scale = COUNTERS[key]:find(BUSY, 1, true) and seconds / 100 or key == "duration" and 1e-9 or 1
    sums[key] = values[i] and (sums[key] or 0) + values[i] * scale
  end
  kernel.counters, kernel.counted = sums, (kernel.counted or 0) + (time or seconds)
end

---Without the duration the rest mean nothing, and are dropped.
---@param evidence Evidence
---@return string? which counters have no value
local function check_counters(evidence)
  local missing = util.map(COUNTER_KEYS, function(key, i)
    return util.find(evidence.counters or {}, function(values) return not values[i] end) and COUNTERS[key]
  end)
  if util.index_of(missing, COUNTERS.duration) then evidence.counters = nil end
  return missing[1] and ("the GPU gave no value for %s"):format(table.concat(missing, ", "))
end

---@param evidence Evidence
---@return Recorded[]
local function sum_operations(evidence)
  local list, by_name, longest, launches, place_of = {}, {}, {}, 0, places.in_script()
  for _, operation in ipairs(evidence.operations) do
    local key, time = operation.symbol or (" " .. operation.name), operation.time
    local kernel = by_name[key] or { name = operation.name, symbol = operation.symbol, launches = 0 }
    if not by_name[key] then list[#list + 1] = kernel end
    by_name[key], kernel.launches, kernel.time = kernel, kernel.launches + 1, time and (kernel.time or 0) + time
    if (time or 0) > (longest[key] or -1) then
      longest[key], kernel.grid, kernel.block = time or 0, operation.grid, operation.block
      kernel.shared, kernel.registers = operation.shared, operation.registers
      kernel.site = operation.line > 0 and place_of(core.site_file(operation.file, operation.line), operation.line)
        or nil
    end
    launches = launches + (operation.symbol and 1 or 0)
    local values = operation.symbol and evidence.counters and evidence.counters[launches]
    if values then add_counters(kernel, values, time) end
  end
  return list
end

---@param steps Step[]
---@param seen Sightings
---@return Step[]
local function with_sightings(steps, seen)
  return util.map(steps, function(step)
    local key = tostring(step.offset)
    step.stalls, step.counts = seen.stalls and seen.stalls[key], seen.counts and seen.counts[key]
    return (step.counts or not seen.counts) and step or nil
  end)
end

---@alias Origin { module: Module, entry: CompiledEntry }

---@param launched Origin[]
---@param symbol string
---@return Origin[] that have a kernel of that name, and that the work may have used
local function origins_of(launched, symbol)
  ---@type Origin[]
  local origins = util.map(launched, function(origin) return origin.entry.symbol == symbol and origin or nil end)
  for module in pairs(Module.with_host_functions) do
    local entry = util.find(module.build.info.entries, function(each) return each.symbol == symbol end)
    local is_listed = util.find(origins, function(origin) return origin.module == module end)
    origins[#origins + 1] = entry and not is_listed and { module = module, entry = entry } or nil
  end
  return origins
end

---@param kernel Recorded
---@param evidence Evidence
---@param modules Module[]
---@return Listed?
---@return Sightings
local function find_code(kernel, evidence, modules)
  local by_crc = evidence.kernels and evidence.kernels[kernel.symbol] or {}
  local crc, seen = next(by_crc)
  if crc and next(by_crc, crc) or not crc and #modules > 1 then
    util.raise("several kernels are named %s; explain them one at a time", kernel.name)
  end
  local cubin = util.find(evidence.cubins or {}, function(each) return tostring(each.crc) == crc end)
  if not cubin and not modules[1] then return nil, {} end
  return code.find(kernel.symbol, cubin and cubin.bytes or modules[1].image:bytes(), modules), seen or {}
end

---@param kernel Recorded
---@param evidence Evidence
---@param origins Origin[]
local function add_code(kernel, evidence, origins)
  local listed, seen = find_code(kernel, evidence, util.map(origins, function(origin) return origin.module end))
  if not listed then return end
  local steps, list = code.read(listed, kernel.symbol)
  kernel.steps, kernel.places = with_sightings(steps, seen), list
end

---What the compiler told of a kernel, which a trace may not.
---@param kernel Recorded
---@param entry CompiledEntry
local function add_usage(kernel, entry)
  kernel.spills = entry.spills
  if kernel.registers > 0 then return end
  kernel.registers, kernel.shared = entry.registers, kernel.shared + entry.shared
end

---@param work fun()
---@param has_code boolean whether the device runs machine code
---@return Origin[] what it launched, each once
local function run_logged(work, has_code)
  local log, seen = {}, {}
  core.log_launches(log, MOST_LOGGED)
  local _ <close> = util.finally(core.log_launches)
  work()
  return util.map(log, function(launcher)
    local facts = core.describe_launcher(launcher) --[[@as KernelFacts]]
    if seen[facts] then return nil end
    seen[facts] = true
    if has_code then code.start(facts.module, facts.entry.symbol) end
    return { module = facts.module, entry = facts.entry }
  end)
end

---@param work fun()
---@param method Method
---@param has_code boolean
---@return Measured
---@return Origin[]
local function measure(work, method, has_code)
  local launched
  local names = util.map(COUNTER_KEYS, function(key) return COUNTERS[key] end)
  method = util.merged(method, { explains = true, counters = {}, metric_names = names, energy = false })
  local _ <close> = core.watch()
  local summary, _ <close> = core.measure(function() launched = run_logged(work, has_code) end, method)
  return bench.conclude(summary, method), launched
end

---@param work fun()
---@param method Method if that is `undone`, so is the work
---@return Recording
function collect.run(work, method)
  local device = core.properties()
  local has_code = device.arch ~= "cpu"
  local measured, launched = measure(work, method, has_code)
  local evidence = decode(measured.evidence)
  local refusals = evidence.refusals or {}
  refusals.counters = check_counters(evidence) or refusals.counters
  local kernels = sum_operations(evidence)
  for _, kernel in ipairs(kernels) do
    local origins = kernel.symbol and origins_of(launched, kernel.symbol) or {}
    if origins[1] then add_usage(kernel, origins[1].entry) end
    if kernel.symbol and has_code then
      local ok, problem = util.attempt(add_code, kernel, evidence, origins)
      if not ok then refusals.code = util.without_place(problem) end
    end
  end
  return {
    time = measured.median,
    flags = measured.flags,
    footprint = measured.footprint,
    device = device,
    multiprocessor = evidence.multiprocessor,
    kernels = kernels,
    refusals = refusals,
  }
end

return collect
