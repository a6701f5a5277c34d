-- gpu.bench: its options, and the measurement that it returns.
local Results = require "culua.results"
local conditions = require "culua.gpu.conditions"
local core = require "culua.core"
local settings = require "culua.settings"
local util = require "culua.util"

local bench = {}

bench.MODES = { "cold", "warm", "batch", "sustained" }

local Measurement = { __name = "measurement" }

---@return string
function Measurement:__tostring()
  local units = require "culua.units"
  local notes = { self.mode, util.plural(self.n, "sample"), table.unpack(self.flags) }
  local text = ("%s ± %s (%s)"):format(
    units.duration(self.median),
    units.percent(self.error / self.median),
    table.concat(notes, ", ")
  )
  for _, name in ipairs(util.sorted_keys(self.counters or {})) do
    text = ("%s, %s %.4g"):format(text, name, self.counters[name])
  end
  return self.energy and ("%s, %.3g J"):format(text, self.energy) or text
end

---@class Method
---@field mode string
---@field samples? integer
---@field max_time number
---@field cutoff? number
---@field counters string[] as the script names them,
---@field metric_names string[] and as Nsight Compute does
---@field energy? true
---@field explains? true the counters are read for each kernel, among other evidence
---@field undone? true the work is to be undone afterwards
---@field checked? true outputs that differ from run to run are to be kept

local SHORT_COUNTERS = {
  dram_bytes = "dram__bytes.sum",
  l2_hit_rate = "lts__t_sector_hit_rate.pct",
  occupancy = "sm__warps_active.avg.pct_of_peak_sustained_active",
}

---@param name string
---@return string
local function metric_name(name)
  if not SHORT_COUNTERS[name] and not (name:find "^[%w_.]+__[%w_.]+$" and #name < 256) then
    util.raise(
      "'%s' is neither a metric of Nsight Compute's, such as dram__bytes_read.sum, nor a short name%s",
      name,
      core.suggest(name, util.sorted_keys(SHORT_COUNTERS))
    )
  end
  return SHORT_COUNTERS[name] or name
end

---@param given? string|gpu.Counters
---@return string[] names those that are listed, and then the script's own in order
---@return string[] metrics
local function read_counters(given)
  local listed, named = {}, {}
  for key, value in pairs(type(given) == "table" and given or { given }) do
    (type(key) == "string" and named or listed)[key] = value
  end
  local names = util.check_strings(listed, "counters")
  local metrics = util.map(names, metric_name)
  for _, name in ipairs(util.sorted_keys(named)) do
    util.check_type(named[name], "the counter " .. name, "string")
    if SHORT_COUNTERS[name] or util.index_of(Results.COMPUTED, name) or util.index_of(names, name) then
      util.raise("the counter's name '%s' is taken; choose another", name)
    end
    names[#names + 1], metrics[#metrics + 1] = name, metric_name(named[name])
  end
  return names, metrics
end

---@param options gpu.BenchOptions|gpu.SweepSpec
---@param modes string[]
---@return Method
function bench.method(options, modes)
  local counters, metric_names = read_counters(options.counters)
  if #counters > core.most_counters then util.raise("at most %d counters can be taken at once", core.most_counters) end
  if options.mode == "wall" and (#counters > 0 or options.energy) then
    util.raise 'counters and energy need work that can be replayed, so not mode = "wall"'
  end
  return {
    counters = counters,
    metric_names = metric_names,
    energy = options.energy and true or nil,
    mode = util.check_choice(options.mode == nil and "cold" or options.mode, "mode", modes),
    samples = options.samples ~= nil and core.check_whole(options.samples, "samples", 1, core.most_samples) or nil,
    max_time = options.max_time == nil and (options.mode == "sustained" and 10 or 0.2)
      or core.check_real(options.max_time, "max_time", 0),
  }
end

---@class Measured: gpu.Measurement with what only culua needs
---@field cached_bytes? integer at most, of one run's traffic
---@field evidence? string
---@field written? integer
---@field unwritten? integer
---@field outputs integer how many different ones the runs gave,
---@field kept_outputs integer and how many of those can be checked
---@field clock? number
---@field precise? boolean
---@field ungated? boolean
---@field host_flag? string how its host functions had to be run, if that shows in the time
---@field slowed? boolean

---Completes a summary from the core, of samples taken since core.watch.
---@param result Measured
---@param method Method
---@return Measured
function bench.conclude(result, method)
  local flags = {}
  local was_cut = (method.cutoff or math.huge) < result.min
  if was_cut then flags[#flags + 1] = "cut short" end
  if not result.precise and not was_cut and result.error > 0.02 * result.median then flags[#flags + 1] = "noisy" end
  -- A sample or two by a coarse timer can come to less than nothing. All that they tell is a bound.
  if result.median <= 0 then result.median = result.error end
  if result.ungated then flags[#flags + 1] = "ungated" end
  flags[#flags + 1], result.host_flag = result.host_flag, nil
  if settings.trace_file then flags[#flags + 1] = "traced" end
  if settings.sanitize then flags[#flags + 1] = "sanitized" end
  util.append(flags, conditions.flags(core.conditions(), result.slowed))
  local values = result.counters or {}
  result.counters = result.counters and {}
  for i, name in ipairs(method.counters) do
    result.counters[name] = values[i]
  end
  result.mode, result.flags, result.precise, result.ungated, result.slowed = method.mode, flags, nil, nil, nil
  return setmetatable(result, Measurement)
end

---@param work fun()
---@param method Method
---@return gpu.Measurement
local function measure(work, method)
  local _ <close> = core.watch()
  local measurement = bench.conclude(core.measure(work, method), method)
  measurement.cached_bytes = nil
  return measurement
end

---@param work fun()
---@param options? gpu.BenchOptions
---@return gpu.Measurement
function bench.run(work, options)
  core.check_options(options, "gpu.bench", { "mode", "samples", "max_time", "counters", "energy" })
  if options and options.mode == "wall" then util.raise 'mode = "wall" is for sweeps; for one real run use gpu.time' end
  return measure(work, bench.method(options or {}, bench.MODES))
end

return bench
