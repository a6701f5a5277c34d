-- gpu.bench: its options, and the measurement that it returns.
local core = require "culua.core"
local util = require "culua.util"

local bench = {}

bench.MODES = { "cold", "warm", "batch" }
bench.REMEASURED = "remeasured"

local Measurement = { __name = "measurement" }

---@return string
function Measurement:__tostring()
  local units = require "culua.format.units"
  local notes = { self.mode, util.plural(self.n, "sample"), table.unpack(self.flags) }
  return ("%s ± %s (%s)"):format(units.duration(self.median), units.percent(self.error / self.median),
    table.concat(notes, ", "))
end

---@class Method
---@field mode string
---@field samples? integer
---@field max_time number
---@field cutoff? number

---@param options table
---@param modes string[]
---@return Method
function bench.method(options, modes)
  return {
    mode = util.check_choice(options.mode == nil and "cold" or options.mode, "mode", modes),
    samples = options.samples ~= nil and core.check_whole(options.samples, "samples", 1, core.most_samples) or nil,
    max_time = options.max_time == nil and 0.2 or core.check_real(options.max_time, "max_time", 0),
  }
end

---Completes a summary from the core.
---@param result table
---@param method Method
---@return gpu.Measurement
function bench.conclude(result, method)
  local flags = {}
  local was_cut = (method.cutoff or math.huge) < result.min
  if was_cut then flags[#flags + 1] = "cut short" end
  if not result.precise and not was_cut and result.error > 0.02 * result.median then flags[#flags + 1] = "noisy" end
  if result.ungated then flags[#flags + 1] = "ungated" end
  result.mode, result.flags, result.precise, result.ungated = method.mode, flags, nil, nil
  return setmetatable(result, Measurement)
end

---@param work function
---@param method Method
---@return gpu.Measurement
function bench.measure(work, method)
  return bench.conclude(core.measure(work, method), method)
end

---@param work function
---@param options? gpu.BenchOptions
---@return gpu.Measurement
function bench.run(work, options)
  core.check_options(options, "gpu.bench", { "mode", "samples", "max_time" })
  if options and options.mode == "wall" then util.raise 'mode = "wall" is for sweeps; for one real run use gpu.time' end
  return bench.measure(work, bench.method(options or {}, bench.MODES))
end

return bench
