-- One account of a run, from those of its processes. `--format json` gives it as it is.
local failures = require "culua.profile.failures"
local places = require "culua.profile.places"
local util = require "culua.util"

local summary = {}

---@alias PhaseRow { phase: PhaseName, name: string, seconds: number, share: number, calls?: integer }

---@class KernelRow
---@field name string
---@field count integer
---@field seconds number
---@field untimed integer
---@field shapes integer
---@field seconds_in_shape number
---@field device? integer
---@field grid? integer[]
---@field block? integer[]
---@field shared? integer
---@field registers? integer
---@field place? string
---@field symbol? string
---@field longest_launch? integer its number for --capture; none if that was inside a graph

---@alias CopyRow { name: string, is_pageable: boolean, count: integer, bytes: integer, seconds: number }

---@class Profile
---@field command string[]
---@field status integer
---@field signal? string
---@field seconds number
---@field processes integer that started CUDA
---@field devices ObservedDevice[]
---@field failures Finding[]
---@field probes integer
---@field time PhaseRow[]
---@field gpu { kernels: number, copies: number } seconds for which at least one ran
---@field kernels KernelRow[]
---@field copies CopyRow[]
---@field remarks string[]
---@field warnings string[]

---In the order of a program's life.
local PHASES = {
  { "driver", "driver start" },
  { "context", "context" },
  { "modules", "module loading" },
  { "allocation", "allocation", is_counted = true },
  { "copies", "copies and fills", is_counted = true },
  { "launches", "launching", is_counted = true },
  { "kernels", "waiting for kernels" },
  { "waits", "other waiting" },
  { "calls", "other calls" },
  { "host", "the host's own work" },
  { "exit", "exit" },
  { "profiler", "profiling" },
}

---@param tally Tallied
---@param whole number
---@return PhaseRow[]
local function time_rows(tally, whole)
  return util.map(PHASES, function(phase)
    local seconds, calls = tally.phases[phase[1]], 0
    for _, process in ipairs(tally.processes) do
      calls = calls + process.calls[phase[1]]
    end
    local row = { phase = phase[1], name = phase[2], seconds = seconds, share = seconds / whole }
    row.calls = phase.is_counted and calls or nil
    return seconds > 0 and row or nil
  end)
end

---@generic R: KernelRow|CopyRow
---@param by_name table<string, R>
---@return R[]
local function longest_first(by_name)
  local rows = util.map(util.sorted_keys(by_name), function(name) return by_name[name] end)
  table.sort(rows, function(a, b) return a.seconds > b.seconds or a.seconds == b.seconds and a.name < b.name end)
  return rows
end

---@param processes ObservedProcess[]
---@return KernelRow[]
local function kernel_rows(processes)
  local by_name = util.memoized(
    function(name) return { name = name, count = 0, seconds = 0, untimed = 0, shapes = 0, seconds_in_shape = 0 } end
  )
  for _, process in ipairs(processes) do
    for _, kernel in ipairs(process.kernels) do
      local row, shape = by_name[kernel.name], kernel.shape
      row.count, row.seconds = row.count + kernel.count, row.seconds + kernel.seconds
      row.untimed, row.shapes = row.untimed + kernel.untimed, math.max(row.shapes, kernel.shapes)
      row.place = row.place or places.line_of(kernel.site)
      if shape and kernel.seconds_in_shape >= row.seconds_in_shape then
        row.seconds_in_shape, row.device, row.grid, row.block =
          kernel.seconds_in_shape, shape.device, shape.grid, shape.block
        row.shared, row.registers = shape.shared, shape.registers
        row.symbol, row.longest_launch = kernel.symbol, kernel.longest_launch > 0 and kernel.longest_launch or nil
      end
    end
  end
  return longest_first(by_name)
end

---@param processes ObservedProcess[]
---@return CopyRow[]
local function copy_rows(processes)
  local by_name = util.memoized(function(name) return { name = name, count = 0, bytes = 0, seconds = 0 } end)
  for _, process in ipairs(processes) do
    for _, copies in ipairs(process.copies) do
      local row = by_name[copies.kind .. (copies.is_pageable and ", pageable" or "")]
      row.count, row.bytes, row.seconds =
        row.count + copies.count, row.bytes + copies.bytes, row.seconds + copies.seconds
      row.is_pageable = copies.is_pageable
    end
  end
  return longest_first(by_name)
end

---@param command string[]
---@param ending Ending
---@param tally Tallied
---@return Profile without remarks or warnings
function summary.of(command, ending, tally)
  local processes = tally.processes
  local findings, probes = failures.find(processes)
  local with_devices = util.find(processes, function(process) return process.devices[1] end)
  return {
    command = command,
    status = ending.status,
    signal = ending.signal,
    seconds = ending.seconds,
    processes = #processes,
    devices = with_devices and with_devices.devices or {},
    failures = findings,
    probes = probes,
    time = with_devices and time_rows(tally, ending.seconds) or {},
    gpu = { kernels = tally.kernels, copies = tally.copies },
    kernels = kernel_rows(processes),
    copies = copy_rows(processes),
    remarks = {},
    warnings = {},
  }
end

return summary
