-- Sentences on a run: where the cause of its time is plain, and what the report lacks.
local failures = require "culua.profile.failures"
local names = require "culua.profile.names"
local places = require "culua.profile.places"
local units = require "culua.units"
local util = require "culua.util"

local remarks = {}

---@alias Remark fun(profile: Profile, tally: Tallied): string?

local MANY, SMALL_COPY = 100, 64 * 1024

---@param tally Tallied
---@return number seconds of the run, without what any CUDA process pays once
local function working_time(tally)
  local phases = tally.phases
  return phases.allocation
    + phases.copies
    + phases.launches
    + phases.kernels
    + phases.waits
    + phases.calls
    + phases.host
end

---@param profile Profile
---@param phase PhaseName
---@return integer
local function calls_in(profile, phase)
  return (util.find(profile.time, function(row) return row.phase == phase end) or {}).calls or 0
end

---@type Remark
local function start_up(profile, tally)
  local payer = #tally.processes == 1 and tally.processes[1].payer
  if not payer or tally.phases.driver + tally.phases.context < 0.2 * profile.seconds then return end
  if payer.context < 0.5 * payer.seconds then return end
  local line = places.line_of(payer.site)
  return ("%s%s took %s because it was the first call to need the GPU, and made the context.\n\z
    Its own work took %s. Each process pays once for the context, and for the driver's start."):format(
    payer.site.call,
    line and " at " .. line or "",
    units.duration(payer.seconds),
    units.duration(payer.seconds - payer.context)
  )
end

---@type Remark
local function bound_by_launches(profile, tally)
  local count, seconds = calls_in(profile, "launches"), tally.phases.launches
  if count < MANY or seconds < 0.5 * working_time(tally) then return end
  if tally.kernels == 0 or tally.kernels > 0.6 * seconds then return end -- the rest of a launch's time is profiling
  return ("The work is bound by launches: each takes the host %s, and keeps the GPU busy for %s.\n\z
    Give each kernel more to do, or launch them as a graph."):format(
    units.duration(seconds / count),
    units.duration(tally.kernels / count)
  )
end

---@type Remark
local function pageable_copies(profile, tally)
  local count, bytes, seconds = 0, 0, 0
  for _, row in ipairs(profile.copies) do
    if row.is_pageable then
      count, bytes, seconds = count + row.count, bytes + row.bytes, seconds + row.seconds
    end
  end
  if seconds < 1e-3 or bytes < count * SMALL_COPY or seconds < 0.25 * (tally.kernels + tally.copies) then return end
  return ("Pageable copies take %s at %s/s, against %s of kernels.\n\z
    Memory from cudaMallocHost is copied faster, and can be copied while kernels run."):format(
    units.duration(seconds),
    units.size(bytes / seconds),
    units.duration(tally.kernels)
  )
end

---@type Remark
local function small_copies(profile, tally)
  local count, bytes = 0, 0
  for _, row in ipairs(profile.copies) do
    count, bytes = count + row.count, bytes + row.bytes
  end
  if count < MANY or bytes > count * SMALL_COPY or tally.phases.copies < 0.5 * working_time(tally) then return end
  return ("The work is bound by small copies: %d, of %s on average, take %s each.\n\z
    Gather them into a few large ones."):format(
    count,
    units.size(bytes / count),
    units.duration(tally.phases.copies / count)
  )
end

---@type Remark
local function many_allocations(profile, tally)
  local count = calls_in(profile, "allocation")
  if count < MANY or tally.phases.allocation < 0.5 * working_time(tally) then return end
  return ("The work is bound by allocation: %d calls take %s each.\n\z
    Allocate once and use the memory again, or take it from cudaMallocAsync's pool."):format(
    count,
    units.duration(tally.phases.allocation / count)
  )
end

---Kernels that run beside others may fill the GPU together.
---@type Remark
local function small_grid(profile, tally)
  local row, total = profile.kernels[1], 0
  local device = row and row.device and profile.devices[row.device + 1]
  for _, each in ipairs(profile.kernels) do
    total = total + each.seconds
  end
  if not (device and row.grid) or total > 1.25 * tally.kernels or row.seconds_in_shape < 0.3 * total then return end
  if not row.place and row.seconds < 0.1 * working_time(tally) then return end -- a library's, and of no weight
  local blocks = 1.0 * row.grid[1] * row.grid[2] * row.grid[3]
  if 2 * blocks >= device.sms or row.seconds < 20e-6 * row.count then return end
  return ("%s has %s for %d SMs, and a block runs on one, so most of the GPU is idle.\n\z
    Split its work over several blocks for each SM."):format(
    names.brief(row.name),
    util.plural(math.floor(blocks), "block"),
    device.sms
  )
end

local CAUSES = { start_up, bound_by_launches, pageable_copies, small_copies, many_allocations, small_grid }

---@param profile Profile
---@param tally Tallied
---@return string[]
function remarks.on_time(profile, tally)
  return util.map(CAUSES, function(remark) return remark(profile, tally) end)
end

---@param process ObservedProcess
---@param warn fun(format: string, ...: string|integer)
local function tell_unfinished(process, warn)
  for _, open in ipairs(process.open_calls) do
    warn("The program had been in %s for %s when it ended.", open.call, units.duration(open.seconds))
  end
  if failures.has_fault(process) then return end
  local first, untimed = process.unfinished[1], 0
  for _, kernel in ipairs(process.kernels) do
    untimed = untimed + kernel.untimed
  end
  if first then
    local line = places.line_of(first.site)
    warn(
      "The kernel %s%s had not finished when the program ended.%s",
      names.brief(first.shape.kernel),
      line and ", launched at " .. line .. "," or "",
      process.has_exited and "\nEnd with cudaDeviceSynchronize(), which also tells whether it faulted." or ""
    )
  elseif untimed > 0 then
    local why = process.has_exited and "another profiler took their records" or "the process ended too abruptly"
    warn("%d of the launches have no time: they had not finished, or %s.", untimed, why)
  end
end

---@param tally Tallied
---@return string[]
function remarks.on_gaps(tally)
  local warnings = {}
  local function warn(format, ...)
    local text = format:format(...):gsub("^%l", string.upper)
    if not util.index_of(warnings, text) then table.insert(warnings, text) end
  end
  for _, process in ipairs(tally.processes) do
    for _, trouble in ipairs(process.troubles) do
      warn("%s.", trouble)
    end
    if process.write_error then
      warn(
        "The report stops early, as its records could not be written (%s); set TMPDIR to a folder with room.",
        process.write_error
      )
    end
    if process.is_damaged then
      warn "The report stops early: the program wrote over its records, through a stray pointer."
    end
    if process.dropped > 0 then warn("CUPTI had no room for %s.", util.plural(process.dropped, "record")) end
    tell_unfinished(process, warn)
  end
  return warnings
end

return remarks
