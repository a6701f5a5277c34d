-- A kernel's time, as the card's units and its warps spend it; and the time that it would take with less to do.
local residency = require "culua.explain.residency"
local steps = require "culua.explain.steps"
local util = require "culua.util"

local SECTOR, WARP, SCHEDULERS = 32, 32, 4

---@class Unit
---@field key string
---@field name string
---@field bound string
---@field ceiling number the share of its peak that good code reaches
---@field cycles? fun(step: Studied, model: KernelModel): number? that an instruction takes of one multiprocessor's
---@field is_minor? true it is worth a mention only if it is a bound
---@field is_memory? true its work goes with the sectors that are asked for

---@param kind string
---@param lanes fun(model: KernelModel): number that a multiprocessor serves in a cycle
---@return fun(step: Studied, model: KernelModel): number?
local function pipe(kind, lanes)
  return function(step, model) return step.kind == kind and step.counts.executed * WARP / lanes(model) or nil end
end

---L1 looks up one line, delivers four sectors or makes one pass through shared memory in a cycle.
---@param step Studied
---@return number
local function l1_cycles(step)
  local counts = step.counts
  local shuffles = step.kind == "shuffle" and counts.executed or 0
  return math.max(counts.tags, counts.sectors / 4) + counts.local_sectors / 4 + counts.wavefronts + shuffles
end

---@type Unit[]
local UNITS = {
  { key = "dram", name = "DRAM", bound = "memory", ceiling = 0.9, is_memory = true },
  { key = "l2", name = "L2", bound = "cache", ceiling = 0.85, is_memory = true },
  { key = "atomics", name = "L2 atomics", bound = "cache", ceiling = 0.9 },
  { key = "l1", name = "L1", bound = "cache", ceiling = 0.9, cycles = l1_cycles },
  {
    key = "issue",
    name = "instruction issue",
    bound = "compute",
    ceiling = 0.95,
    cycles = function(step) return step.counts.executed / SCHEDULERS end,
  },
  {
    key = "float",
    name = "float pipe",
    bound = "compute",
    ceiling = 0.9,
    cycles = pipe("float", function(model) return model.float_lanes end),
  },
  {
    key = "integer",
    name = "integer pipe",
    bound = "compute",
    ceiling = 0.9,
    cycles = pipe("integer", function() return 64 end),
  },
  {
    key = "double",
    name = "double pipe",
    bound = "compute",
    ceiling = 0.9,
    cycles = pipe("double", function(model) return model.double_lanes end),
  },
  {
    key = "special",
    name = "special pipe",
    bound = "compute",
    ceiling = 0.9,
    cycles = pipe("special", function() return 16 end),
  },
  {
    key = "barriers",
    name = "barrier unit",
    bound = "latency",
    ceiling = 0.9,
    is_minor = true,
    cycles = pipe("barrier", function() return 16 end),
  },
  { key = "blocks", name = "block starts", bound = "launch", ceiling = 1, is_minor = true },
  { key = "tensor", name = "tensor cores", bound = "compute", ceiling = 0.8 },
}

---@class KernelModel
---@field kernel Recorded
---@field device gpu.Device
---@field time number of all its launches
---@field clock number
---@field counters table<string, number> for all its launches
---@field steps Studied[]
---@field has_counts boolean
---@field scale? number by which the counts were multiplied, being of a run that did another amount of work
---@field residency? Residency
---@field float_lanes integer
---@field double_lanes number
---@field uses table<string, number?> the share of each unit's peak, as far as it is known
local Model = { UNITS = UNITS, SECTOR = SECTOR }
Model.__index = Model

-- The least that a kernel takes, when it follows another.
local LAUNCH_SECONDS = 1.5e-6
-- One that goes to memory and back takes this many times as long.
local SHORTEST_USEFUL = 2
-- The card starts one block in about this many cycles.
local BLOCK_CYCLES = 1.2

---@param step Studied
---@return number
local function sectors_of(step) return step.counts.sectors + step.counts.local_sectors end

---@param amount fun(step: Studied): number?
---@return number
function Model:sum(amount) return steps.sum(self.steps, amount) end

---@param key string
---@return number
function Model:count(key)
  return self:sum(function(step) return step.counts[key] end)
end

---@param reasons string[]
---@return number share of the samples
function Model:stalled(reasons)
  return self:sum(function(step)
    local share = 0
    for _, reason in ipairs(reasons) do
      share = share + (step.blame[reason] or 0)
    end
    return share
  end)
end

---@param counters table<string, number>
---@return number seconds
local function busiest_of_l2(counters)
  return math.max(counters.l2_requests or 0, counters.l2_replies or 0, counters.l2_tags, counters.l2_data or 0)
end

---Atomic operations on one address wait for each other, which holds their part of L2 to a third of its peak.
---@param unit Unit
---@return number the share of its time for which it holds the kernel up
function Model:pressure(unit)
  local counters = self.counters
  local is_hot_spot = unit.key == "atomics"
    and counters.mean_atomics
    and (counters.atomics or 0) > 4 * counters.mean_atomics
  return math.min((self.uses[unit.key] or 0) / (is_hot_spot and 1 / 3 or unit.ceiling), 1)
end

---@param unit Unit
---@return number? seconds
function Model:busy(unit)
  if unit.key == "dram" then
    local bytes, peak = self.counters.dram_bytes, self.device.peak_bandwidth
    return bytes and peak and bytes / peak
  end
  if unit.key == "l2" then return self.counters.l2_tags and busiest_of_l2(self.counters) end
  if unit.key == "blocks" then
    return self.residency and self.residency.blocks * self.kernel.launches * BLOCK_CYCLES / self.clock
  end
  if self.counters[unit.key] or not (unit.cycles and self.has_counts) then return self.counters[unit.key] end
  return self:sum(function(step) return unit.cycles(step, self) end) / self.device.sms / self.clock
end

---A kernel that watches the clock does more or less when it is slowed by counting. The hardware saw it at full speed.
---@param model KernelModel
local function scale_counts(model)
  local scale = (model.counters.executed or 0) / model:count "executed"
  if scale == 0 or math.abs(scale - 1) < 0.2 then return end
  model.scale = scale
  for _, step in ipairs(model.steps) do
    for key, count in pairs(step.counts) do
      step.counts[key] = math.ceil(count * scale)
    end
  end
end

---@param recording Recording
---@return number? share of DRAM's peak, if a lone launch moves each of its buffers once, and could have
local function dram_by_footprint(recording)
  local peak, kernels = recording.device.peak_bandwidth, recording.kernels
  local share = peak and #kernels == 1 and kernels[1].launches == 1 and recording.footprint / recording.time / peak
  return share and share <= 1.1 and math.min(share, 1) or nil
end

---@param kernel Recorded
---@param time number
---@param recording Recording
---@return KernelModel
function Model.new(kernel, time, recording)
  local device, sm = recording.device, recording.multiprocessor
  local model = setmetatable({ kernel = kernel, device = device, time = time, counters = {}, uses = {} }, Model)
  for key, value in pairs(kernel.counters or {}) do
    model.counters[key] = value * (kernel.time or kernel.counted) / kernel.counted
  end
  model.clock = model.counters.cycles and model.counters.cycles / model.counters.duration or device.clock
  model.steps = steps.study(kernel.steps or {})
  model.has_counts = model:count "executed" > 0
  if model.has_counts and kernel.counted == kernel.time then scale_counts(model) end
  model.residency = sm and kernel.grid and residency(kernel, device, sm)
  model.float_lanes = util.index_of({ "sm_70", "sm_72", "sm_75", "sm_80" }, device.arch) and 64 or 128
  model.double_lanes = model.float_lanes / (sm and sm.double_cost or 1)
  for _, unit in ipairs(UNITS) do
    local seconds = model:busy(unit)
    model.uses[unit.key] = seconds and math.min(seconds / time, 1)
  end
  if not kernel.counters then model.uses.dram = dram_by_footprint(recording) end
  return model
end

---@alias Waste table<Studied, number> the share of each instruction's work that need not be done

---@param unit Unit
---@param waste Waste
---@return number the share of the unit's work that would be left
function Model:left(unit, waste)
  local function work(step)
    if unit.cycles then return unit.cycles(step, self) end
    return (unit.is_memory or unit.key == "atomics" and step.kind == "atomic") and sectors_of(step) or nil
  end
  local all = self:sum(work)
  local wasted = self:sum(function(step) return waste[step] and waste[step] * (work(step) or 0) end)
  if wasted == 0 then return 1 end
  -- A cache may be serving the waste already. Then what lies behind it has no less to do.
  local dram_bytes = unit.key == "dram" and self.counters.dram_bytes
  local served = dram_bytes and dram_bytes / SECTOR or unit.key == "l2" and self.counters.l2_sectors
  if not served then return 1 - wasted / all end
  return math.min(math.max(all - wasted, served - wasted) / math.max(served, 1), 1)
end

---@return number of its time, that even empty kernels would take
function Model:launch_share() return math.min(self.kernel.launches * LAUNCH_SECONDS / self.time, 1) end

---@return Unit[] those whose use is known, the nearest to its limit first
function Model:busiest_units()
  local list = util.map(UNITS, function(unit) return self.uses[unit.key] and unit end)
  local function nearness(unit) return self:pressure(unit) + self.uses[unit.key] / 100 end
  table.sort(list, function(a, b) return nearness(a) > nearness(b) or nearness(a) == nearness(b) and a.key < b.key end)
  return list
end

---@param left? fun(unit: Unit): number
---@return number the least share of its time in which the units could do that much of their work
function Model:floor(left)
  local floor = math.min(SHORTEST_USEFUL * self:launch_share(), 1)
  for _, unit in ipairs(UNITS) do
    local pressure = self:pressure(unit)
    if pressure > 0 then floor = math.max(floor, pressure * (left and left(unit) or 1)) end
  end
  return floor
end

---Amdahl's law, held to the roofline. Without the waste, warps no longer spend their time on it, and a unit that is
---busy with it no longer holds them up. But every unit still has the rest of its work.
---@param waste Waste
---@param relieved table<string, boolean> the units that the waste falls on
---@param holds_barriers? boolean whether warps at a barrier are waiting for it too
---@return number share of the time
function Model:saving(waste, relieved, holds_barriers)
  local left = util.memoized(function(unit) return relieved[unit.key] and self:left(unit, waste) or 1 end)
  local working = holds_barriers and 1 - self:stalled { "barrier" } or 1
  local saved = self:sum(function(step) return waste[step] and waste[step] * step.share end) / math.max(working, 0.01)
  for _, unit in ipairs(UNITS) do
    saved = math.max(saved, self:pressure(unit) ^ 2 * (1 - left[unit]))
  end
  return math.min(saved, 1 - self:floor(function(unit) return left[unit] end))
end

return Model
