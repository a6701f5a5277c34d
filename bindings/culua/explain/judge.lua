-- From a recording to an explanation. It needs no device.
local Model = require "culua.explain.model"
local findings = require "culua.explain.findings"
local summary = require "culua.explain.summary"
local units = require "culua.units"
local util = require "culua.util"

-- A cause that costs less than this share of its kernel's time, or than the next of the work's, is no finding.
local LEAST_OF_KERNEL, LEAST_OF_WORK = 0.15, 0.03
-- The same for a guess, made without counters.
local LEAST_GUESSED = 0.4

---The profiler's clock adds a little to each launch, and the bench's time is the one that counts.
---@param recording Recording
---@return table<Recorded, number> times
---@return number gaps between the operations
local function share_time(recording)
  local total, launches, times = 0, 0, {}
  for _, kernel in ipairs(recording.kernels) do
    total, launches = total + (kernel.time or kernel.launches), launches + kernel.launches
  end
  local has_gaps = launches > 1 and recording.kernels[1].time and total < recording.time
  local is_awaited = util.index_of(recording.flags, "host time") and recording.kernels[1].time
  local busy = (has_gaps or is_awaited) and math.min(recording.time, total) or recording.time
  for _, kernel in ipairs(recording.kernels) do
    times[kernel] = (kernel.time or kernel.launches) / total * busy
  end
  return times, recording.time - busy
end

---@param models KernelModel[]
---@param gaps number
---@param recording Recording
---@return gpu.Finding? if there are several operations
---@return number cost
local function launch_finding(models, gaps, recording)
  local launches, cost, worst = 0, gaps, models[1]
  for _, model in ipairs(models) do
    launches, cost = launches + model.kernel.launches, cost + model:launch_share() * model.time
    if model.kernel.launches > worst.kernel.launches then worst = model end
  end
  local is_hosts = util.index_of(recording.flags, "host time") and gaps > cost / 2
  if launches == 1 and not is_hosts then return nil, cost end
  local found = util.merged(worst.kernel.site or {}, { cause = "launch", kernel = worst.kernel.name })
  found.cost = is_hosts and gaps or cost * (launches - 1) / launches
  found.evidence = ("%d operations take %s each, most of it to start and end"):format(
    launches,
    units.duration(recording.time / launches)
  )
  found.advice = "do the work of several launches in one"
  if is_hosts then
    found.evidence = ("the device waits for the host for %s"):format(units.duration(gaps))
    found.advice = "keep allocation, copies to the host and synchronisation out of the host function"
  end
  return found, cost
end

---@param model KernelModel
---@param recording Recording
---@param is_timed boolean whether its own time is known
---@return gpu.Finding[]
local function costly_findings(model, recording, is_timed)
  local seen = {}
  local all = findings.of(model)
  table.sort(all, function(a, b) return (a.share or 0) > (b.share or 0) or a.share == b.share and a.cause < b.cause end)
  return util.map(all, function(found)
    local share = found.share or (1 - model:floor())
    if
      seen[found.cause]
      or share < (model.counters.cycles and LEAST_OF_KERNEL or LEAST_GUESSED)
      or share * model.time < LEAST_OF_WORK * recording.time
    then
      return nil
    end
    found.cost = is_timed and model.counters.cycles and found.share and share * model.time or nil
    seen[found.cause], found.kernel, found.share = true, model.kernel.name, nil
    return found
  end)
end

local SCALED = "%s did %.2g times its work while counting slowed it, so its counts are scaled to fit. That misjudges \z
  what it does only at its start or end; if it has a time limit, lift that"

local MISSING = {
  { "trace", "each kernel's time is unknown" },
  { "stalls", "where warps wait is unknown" },
  { "counts", "instructions were not counted" },
  { "counters", "not all of the card's units were watched" },
  { "code", "the code could not be read" },
}

---@param recording Recording
---@return string[]
local function notes_of(recording)
  if recording.device.arch == "cpu" then
    return { units.CPU_NOTICE .. " Only a GPU can tell why they are what they are." }
  end
  local notes, told = {}, {}
  for _, missing in ipairs(MISSING) do
    local why = recording.refusals[missing[1]]
    notes[#notes + 1] = why
        and not told[why]
        and ("%s%s"):format(why:find "permission" and "" or missing[2] .. ": ", why)
      or nil
    told[why or ""] = true
  end
  if recording.refusals.counters and not recording.kernels[1].counters then
    notes[#notes + 1] = "this is from the code, the launch and the time alone"
  end
  return notes
end

---@param list gpu.Finding[]
local function sort_by_cost(list)
  local places = {}
  for place, finding in ipairs(list) do
    places[finding] = place
  end
  table.sort(
    list,
    function(a, b) return (a.cost or 0) > (b.cost or 0) or a.cost == b.cost and places[a] < places[b] end
  )
end

---@param recording Recording
---@return gpu.Explanation
return function(recording)
  local times, gaps = share_time(recording)
  local models = util.map(recording.kernels, function(kernel) return Model.new(kernel, times[kernel], recording) end)
  table.sort(models, function(a, b) return a.time > b.time or a.time == b.time and a.kernel.name < b.kernel.name end)
  local e = { time = recording.time, flags = recording.flags, findings = {}, lines = {}, kernels = {} }
  e.notes, e.peak_bandwidth = notes_of(recording), recording.device.peak_bandwidth
  e.is_complete = #e.notes == 0
  local is_gpu = recording.device.arch ~= "cpu"
  for i, model in ipairs(models) do
    local kernel, is_timed = summary.kernel(model), model.kernel.time ~= nil or #models == 1
    if is_timed then
      kernel.time, kernel.share = model.time, model.time / recording.time
    end
    e.kernels[i] = kernel
    e.notes[#e.notes + 1] = model.scale and SCALED:format(kernel.name, 1 / model.scale)
    util.append(e.lines, summary.lines(model, model.time / recording.time))
    local is_users = is_gpu and not kernel.name:find "^culua::"
    if is_users then util.append(e.findings, costly_findings(model, recording, is_timed)) end
  end
  e.bound = e.kernels[1].bound
  if not is_gpu then return e end
  local launch, overhead = launch_finding(models, gaps, recording)
  if launch and launch.cost >= LEAST_OF_KERNEL * recording.time then table.insert(e.findings, launch) end
  if overhead >= recording.time / 2 then e.bound = "launch" end
  sort_by_cost(e.findings)
  return e
end
