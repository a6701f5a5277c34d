-- Runs the points of one group, and keeps their rows.
local Common = require "culua.sweep.common"
local Launches = require "culua.sweep.launches"
local Results = require "culua.results"
local Search = require "culua.sweep.search"
local Variants = require "culua.sweep.variants"
local Verifier = require "culua.sweep.verifier"
local core = require "culua.core"
local objectives = require "culua.results.objectives"
local point = require "culua.sweep.point"
local rates = require "culua.results.rates"
local settings = require "culua.settings"
local util = require "culua.util"
local winners = require "culua.results.winners"

---@class Sweep one call of gpu.sweep
---@field plan Plan
---@field journal? Journal
---@field replay? Replay
---@field results Results
---@field rows table<integer, gpu.Row> by point, those from an earlier run included
---@field progress Progress
---@field dealt integer how many points have been dealt to the shards
---@field works table<string, Work> so that equal ones are shared
---@field winners integer[][] of each group that has been searched
---@field heap { has_leftovers?: boolean }
---@field variants? Variants
---@field device_id? string

---@class Runner
---@field sweep Sweep
---@field group Group
---@field common Common
---@field verifier Verifier
---@field deadline number
---@field best number the least score so far
---@field device? gpu.Device
---@field launches? Launches
local Runner = {}
Runner.__index = Runner

-- In a search, a point stops sampling once it is this much slower than the best.
local CLEAR_LOSER = 1.15
-- The least of many noisy times is too low, so the rows that could be the best are measured again, in turns. Those
-- are within both errors and so many times the device's precision of it.
local CONTENDER, MOST_LEADERS, ROUNDS = 1.5, 5, 3

---@param sweep Sweep
---@param group Group
---@param deadline number
---@return Runner
function Runner.new(sweep, group, deadline)
  return setmetatable({
    sweep = sweep,
    group = group,
    common = Common.new(sweep.plan.spec.common, group.params),
    verifier = Verifier.new(sweep.plan.spec.check),
    deadline = deadline,
    best = math.huge,
  }, Runner)
end

function Runner:__close() self.common:__close() end

---@param points integer[]
---@return integer[] those that are this shard's
function Runner:deal(points)
  local shard, sweep = settings.shard, self.sweep
  return util.map(points, function(each)
    sweep.dealt = sweep.dealt + 1
    return (not shard or (sweep.dealt - shard.index) % shard.count == 0) and each or nil
  end)
end

---Starts the group's device. A group with nothing left to run never does.
function Runner:use_device()
  local sweep, choice = self.sweep, self.group.params.device or settings.device
  if self.device then return end
  choice = math.tointeger(choice) or choice
  core.choose(choice, settings.sanitize)
  self.device = core.properties()
  self.launches = Launches.new(sweep.results, self.device)
  core.keep_memory(true)
  local _ <close> = core.watch() -- which starts NVML while the first variant compiles
  if sweep.device_id ~= tostring(choice) then
    if sweep.variants then sweep.variants:__close() end
    sweep.device_id, sweep.variants = tostring(choice), Variants.new(sweep.plan)
    sweep.results.devices[sweep.device_id] = self.device
    if sweep.journal then sweep.journal:add_device(sweep.device_id, self.device, sweep.results) end
  end
end

---@param row gpu.Row
---@param cutoff? number
---@return Trial
function Runner:trial(row, cutoff)
  local sweep, each = self.sweep, row.index
  return {
    plan = sweep.plan,
    params = sweep.plan.space:params(each),
    common = self.common,
    verifier = self.verifier,
    launches = self.launches,
    heap = sweep.heap,
    variant = sweep.variants:take(each),
    device = self.device,
    cutoff = cutoff,
    row = row,
  }
end

---@param each integer
---@param cutoff? number
---@return gpu.Row
function Runner:measure(each, cutoff)
  local sweep = self.sweep
  local row = {
    index = each,
    params = sweep.plan.space:params(each),
    status = "ok",
    samples = {},
    flags = {},
    metrics = {},
    device = self.device.name,
    device_id = sweep.device_id,
  }
  point.run(self:trial(row, cutoff))
  local key = Results.group_key(nil, {}, row.work)
  sweep.works[key] = sweep.works[key] or row.work
  row.work = sweep.works[key]
  return row
end

---@param row gpu.Row
---@return number? score
function Runner:note_score(row)
  local score = objectives.score(self.sweep.plan.objective, row)
  self.best = math.min(self.best, score or math.huge)
  return score
end

---A slow point may be the best by another objective, so only the time allows one.
---@return number? seconds beyond which a point of a search is cut short
function Runner:cutoff()
  return not self.sweep.plan.objective and self.best < math.huge and CLEAR_LOSER * self.best or nil
end

---Runs those that have no row yet, until the deadline.
---@param points integer[]
---@param observe? fun(point: integer, row: gpu.Row)
function Runner:run(points, observe)
  local sweep, reached = self.sweep, 0
  local missing = util.map(points, function(each) return not sweep.rows[each] and each or nil end)
  if #missing > 0 then self:use_device() end
  for i, each in ipairs(missing) do
    if core.now() > self.deadline and self.best < math.huge then break end
    reached = sweep.variants:look_ahead(missing, i, reached)
    local row = self:measure(each, observe and self:cutoff())
    sweep.rows[each] = row
    self:note_score(row)
    self.launches:add_row(row)
    table.insert(sweep.results.rows, row)
    if sweep.journal then sweep.journal:add_row(sweep.results, row) end
    sweep.progress:advance()
  end
  if not observe then return end
  for _, each in ipairs(points) do
    if sweep.rows[each] then observe(each, sweep.rows[each]) end
  end
end

---The middle round by score gives the time, so that the script's metrics, which follow from it, agree with it.
---@param row gpu.Row
---@param again gpu.Row[] what became of it in each round
---@param objective? Objective
local function pool(row, again, objective)
  local failed, samples = util.find(again, function(each) return not each.time end), {}
  if failed then return point.fail(row, failed.status, failed.message) end
  for _, each in ipairs(again) do
    util.append(samples, each.samples)
  end
  table.sort(again, function(a, b) return a.time < b.time end)
  local spread = (again[#again].time - again[1].time) / 2
  local ranked = objective and objectives.sorted(objective, again) or {}
  local rounds = #ranked == #again and ranked or again
  local middle = rounds[#rounds // 2 + 1]
  row.time, row.metrics, row.samples, row.clock = middle.time, middle.metrics, samples, middle.clock
  row.error = math.max(middle.error, spread)
  if rounds == ranked then
    row.objective_error = (objectives.score(objective, ranked[#ranked]) - objectives.score(objective, ranked[1])) / 2
  end
  row.flags = { Results.REMEASURED, table.unpack(middle.flags) }
end

---@param rows gpu.Row[] all of the group's
---@return gpu.Row[]
function Runner:find_leaders(rows)
  rates.flag_incomplete(rows)
  local objective = self.sweep.plan.objective
  local ranked = objectives.sorted(objective, rows)
  local best = ranked[1]
  if not best or util.index_of(best.flags, Results.REMEASURED) then return {} end
  local least, precision = objectives.score(objective, best), self.sweep.results.devices[best.device_id].precision
  local reach = least + math.abs(least or 0) * CONTENDER * precision + objectives.error(objective, best)
  local leaders, has_champion = {}, false
  for _, row in ipairs(ranked) do
    -- Those behind one that has been confirmed are behind it still.
    if has_champion or #leaders == MOST_LEADERS then break end
    leaders[#leaders + 1] = objectives.score(objective, row) - objectives.error(objective, row) <= reach and row or nil
    has_champion = util.index_of(row.flags, Results.REMEASURED) ~= nil
  end
  return leaders
end

---@param rows gpu.Row[] all of the group's
function Runner:settle_leaders(rows)
  local leaders = self:find_leaders(rows)
  -- A search's winner was picked from many, and may have cut others short, so it is confirmed even if alone.
  if #leaders < (self.sweep.plan.search == "all" and 2 or 1) then return end
  self:use_device()
  local points, again = util.map(leaders, function(row) return row.index end), {}
  for round = 1, ROUNDS do
    local reached = 0
    for i, each in ipairs(points) do
      reached = self.sweep.variants:look_ahead(points, i, reached)
      again[i] = again[i] or {}
      again[i][round] = self:measure(each)
    end
  end
  for i, row in ipairs(leaders) do
    pool(row, again[i], self.sweep.plan.objective)
    if self.sweep.journal then self.sweep.journal:add_row(self.sweep.results, row) end
  end
  -- If they were all lucky the first time, another row now leads.
  self:settle_leaders(rows)
end

---Stores the binaries of the rows that may be shipped. A row whose binary is gone, as it is after --resume, is run
---once more for it.
---@param rows gpu.Row[] all of the group's
function Runner:keep_binaries(rows)
  local sweep, kept = self.sweep, self.sweep.results.binaries
  rates.flag_incomplete(rows)
  for _, row in ipairs(winners.shortlist(sweep.results, rows)) do
    local wanted = util.map(winners.digests { row }, function(digest) return not kept[digest] and digest or nil end)
    if #wanted > 0 then self:use_device() end
    if util.find(wanted, function(digest) return not self.launches.binaries[digest] end) then
      sweep.variants:look_ahead({ row.index }, 1, 0)
      self:measure(row.index)
    end
    for _, digest in ipairs(wanted) do
      kept[digest] = self.launches.binaries[digest]
      if kept[digest] and sweep.journal then sweep.journal:add_binary(kept[digest]) end
    end
  end
end

---Adds an explanation to a row that has a time, and writes the row again.
---@param row gpu.Row
---@return gpu.Explanation
function Runner:explain(row)
  local sweep = self.sweep
  self:use_device()
  sweep.variants:look_ahead({ row.index }, 1, 0)
  row.explanation = point.explain(self:trial(row))
  if sweep.journal then sweep.journal:add_row(sweep.results, row) end
  return row.explanation
end

---@param rows gpu.Row[] all of the group's
function Runner:explain_best(rows)
  local best = settings.explain and Results.best_of(rows, self.sweep.plan.objective)
  if not best or best.explanation then return end
  local ok, problem, kind = util.attempt(self.explain, self, best)
  if kind == "lost" then core.rethrow(problem, kind) end
  if not ok then util.warn("cannot explain %s: %s", Results.point_name(best, self.sweep.results.axes), problem) end
end

---A sweep that asks for an exact number of samples gets no more.
---@param points integer[]
function Runner:run_all(points)
  self:run(points)
  local rows = util.map(points, function(each) return self.sweep.rows[each] end)
  if self.device and not self.sweep.plan.method.samples then self:settle_leaders(rows) end
  self:keep_binaries(rows)
  self:explain_best(rows)
end

---@param known integer[] points of this group that an earlier run has visited
---@param is_replay boolean whether to visit those and no others
function Runner:search(known, is_replay)
  local plan, timed = self.sweep.plan, {}
  local search = Search.new(plan.space, self.group, plan.search == "guided", settings.seed)
  local cost_of = objectives.costs(plan.objective)
  search:start_from(self.sweep.winners)
  local function observe(each, row)
    local score = self:note_score(row)
    search:observe(each, score and cost_of(score))
    timed[#timed + 1] = row.time and row
    if
      not plan.by
      and Results.group_key(nil, {}, row.work) ~= Results.group_key(nil, {}, (timed[1] or row).work)
      and row.time
    then
      util.raise "bytes, flops or items differ between the points of a space too large to list; name the axes that \z
        change them in `by`"
    end
  end
  -- A random search draws the same points again, and finds their rows.
  local left = plan.budget.points or math.huge
  if is_replay or plan.search == "guided" then
    self:run(known, observe)
    left = is_replay and 0 or left - #known
  end
  while left > 0 and (core.now() <= self.deadline or #search.results == 0) do
    local batch = search:next_batch(left)
    if #batch == 0 then break end
    self:run(self:deal(batch), observe)
    left = left - #batch
  end
  table.insert(self.sweep.winners, search:winners())
  self:settle_leaders(timed)
  self:keep_binaries(timed)
  self:explain_best(timed)
end

return Runner
