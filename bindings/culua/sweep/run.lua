-- gpu.sweep: from the spec to printed results.
local Progress = require "culua.sweep.progress"
local Results = require "culua.results"
local Runner = require "culua.sweep.runner"
local Space = require "culua.sweep.space"
local check_spec = require "culua.sweep.spec"
local core = require "culua.core"
local format = require "culua.report"
local groups = require "culua.sweep.groups"
local params = require "culua.gpu.params"
local random = require "culua.gpu.random"
local save = require "culua.results.save"
local settings = require "culua.settings"
local units = require "culua.units"
local util = require "culua.util"

local run = {}

local LARGE_SWEEP = 20000 -- points, whose rows are worth a more eager collector

local is_running = false

---@class Results
local Printable = Results

---Only a script's results are shown by `print`, and the model itself knows no format.
---@return string
function Printable:__tostring() return (format.render("table", { self }):gsub("\n$", "")) end

Printable.save = core.taking(save, "results:save", 2)

---@param budget { points?: integer, seconds?: number }
---@param list Group[]
---@return integer? points over all shards, if that can be known
local function count_points(budget, list)
  local total = 0
  for _, group in ipairs(list) do
    total = total + math.min(group.points and #group.points or math.huge, budget.points or math.huge)
  end
  return not budget.seconds and math.tointeger(total) or nil
end

---The points of a group that these rows have, in the order in which they were run.
---@param rows gpu.Row[]
---@param plan Plan
---@param group Group
---@return integer[]
local function visited(rows, plan, group)
  local members = {}
  for _, point in ipairs(group.points or {}) do
    members[point] = true
  end
  return util.map(rows, function(row)
    local point = plan.space:find(core.peek(row, "params"))
    if not point or group.points then return members[point] and point or nil end
    local base = point
    for _, dimension in ipairs(group.free) do
      base = base - Space.position(point, dimension) * dimension.stride
    end
    return base == group.base and point or nil
  end)
end

---@param sweep Sweep
---@param list Group[]
local function run_groups(sweep, list)
  local plan = sweep.plan
  local ends = core.now() + (plan.budget.seconds or math.huge)
  local replayed = sweep.replay and sweep.replay.sweeps[sweep.results.identity]
  local earlier_rows = util.first(sweep.results.rows)
  for i, group in ipairs(list) do
    local deadline = replayed and math.huge or core.now() + (ends - core.now()) / (#list - i + 1)
    local runner <close> = Runner.new(sweep, group, deadline)
    if plan.search ~= "all" then
      runner:search(visited(replayed and replayed.rows or earlier_rows, plan, group), replayed ~= nil)
    elseif replayed and (plan.budget.seconds or sweep.replay.is_partial) then
      runner:run_all(visited(replayed.rows, plan, group))
    else
      runner:run_all(runner:deal(util.first(group.points, plan.budget.points)))
    end
  end
end

---@param sweep Sweep
---@param list Group[]
---@param printer Printer
local function list_points(sweep, list, printer)
  local plan, records = sweep.plan, {}
  for _, group in ipairs(plan.search == "all" and list or {}) do
    for _, point in ipairs(Runner.new(sweep, group, 0):deal(group.points)) do
      records[#records + 1] = plan.space:params(point)
    end
  end
  local name = sweep.results.name
  if plan.search == "all" then
    util.warn("%s has %s", name, util.plural(#records, "point"))
    require("culua.report.records").print(printer, records, plan.space.names)
  else
    util.warn("%s is a %s search among %d points, before `where`", name, plan.search, plan.space.size)
  end
end

---@param space Space
---@return boolean whether a file keeps all its values just as the script gave them
local function has_plain_values(space)
  for _, dimension in ipairs(space.dimensions) do
    for _, values in pairs(dimension.values) do
      for _, value in ipairs(values) do
        local plain = units.plain(value)
        if plain ~= value or math.type(value) ~= math.type(plain) then return false end
      end
    end
  end
  return true
end

---Takes over the rows that --resume has found. Those off the present axes stay in the file, but not in the table.
---@param sweep Sweep
local function resume(sweep)
  local space = sweep.plan.space
  local rows, values, getters = sweep.results.rows, {}, Results.getters("params", space.names)
  local earlier = sweep.journal and sweep.journal:begin_sweep(sweep.results) or {}
  local stays_in_columns = #earlier > LARGE_SWEEP and has_plain_values(space)
  for _, row in ipairs(earlier) do
    for i = 1, #getters do
      values[space.names[i]] = getters[i](row)
    end
    local point = space:find(values)
    if point then
      row.index, sweep.rows[point], rows[#rows + 1] = point, row, row
      if not stays_in_columns then row.params = space:params(point) end
    end
  end
end

---@param list Group[]
local function check_device_changes(list)
  for _, group in ipairs(list) do
    if (group.params.device or settings.device) ~= settings.device then
      collectgarbage()
      if core.count_buffers() == 0 then return end
      util.raise "a sweep over devices would lose the buffers made outside it; make them in `common`, or free \z
        them first"
    end
  end
end

---Until the result is closed, the device is the sweep's.
---@param sweep Sweep
---@return Closable
local function take_device(sweep)
  is_running = true
  return util.finally(function()
    is_running = false
    if sweep.variants then sweep.variants:__close() end
    sweep.variants, sweep.device_id = nil, nil
    core.set_timeout(settings.timeout)
    core.keep_memory(false)
    core.choose(settings.device, settings.sanitize)
  end)
end

---@param sweep Sweep
---@param list Group[]
---@param row gpu.Row
---@return gpu.Explanation
local function explain_row(sweep, list, row)
  if is_running then util.raise "results:explain cannot run inside a sweep" end
  if not util.index_of(sweep.results.rows, row) then
    util.raise("results:explain takes one of its own rows, as from results:best(), got %s", core.describe(row))
  end
  if not row.time then util.raise("the row has no time to explain: its status is %s", row.status) end
  local group = util.find(list, function(each) return visited({ row }, sweep.plan, each)[1] end)
  if not group then return util.raise "the row is from an earlier run, and `where` now leaves its point out" end
  check_device_changes { group }
  core.sync()
  local _ <close> = take_device(sweep)
  local runner <close> = Runner.new(sweep, group, math.huge)
  return runner:explain(row)
end

---@type table<Results, { sweep: Sweep, list: Group[] }> weak: what running a point again takes
local origins = setmetatable({}, { __mode = "k" })

---@param row gpu.Row
---@return gpu.Explanation
function Printable:explain(row)
  local origin = origins[self]
  if not origin then util.raise "call a method of results with a colon: results:explain(row)" end
  return explain_row(origin.sweep, origin.list, row)
end

Printable.explain = core.taking(Printable.explain, "results:explain", 1)

---@param sweep Sweep
---@param list Group[]
---@return Problem problem what must still be raised
---@return string? kind
local function measure_all(sweep, list)
  local results, generation = sweep.results, core.generation()
  local share = results.points and -(-results.points // (settings.shard and settings.shard.count or 1))
  local progress <close> =
    Progress.new(results.name, share and math.max(share - #results.rows, 1), sweep.plan.budget.seconds)
  sweep.progress = progress
  local _ <close> = take_device(sweep)
  local ok, problem, kind = core.attempt(run_groups, sweep, list)
  if ok then return nil end
  if kind == "lost" and generation ~= core.generation() then
    results.stopped = "it uses buffers made outside it, which were lost with the device's memory. Make them in \z
      `common`, which is run again after a fault"
    util.warn("the sweep stopped: %s", results.stopped)
    return nil
  end
  results.stopped = kind == "interrupt" and "interrupted" or "an error ended it"
  return problem, kind
end

---@param state State
---@param spec gpu.SweepSpec
---@return gpu.Results
function run.sweep(state, spec)
  if is_running then util.raise "a sweep cannot run inside another; give the outer one more axes" end
  local plan = check_spec(spec)
  params.check_sets(state.params, false)
  Space.check_overrides(false)
  local list = groups.of(plan)
  if #list == 0 then util.raise "`where` leaves the sweep no points" end
  local number = state.sweeps_begun + 1
  state.sweeps_begun = number
  local results = Results.new {
    number = number,
    name = spec.name or ("sweep " .. number),
    axes = plan.space.names,
    by = plan.by,
    baseline = spec.baseline and Results.plain_params(spec.baseline),
    objective = plan.objective,
    mode = plan.method.mode,
    checked = spec.check ~= nil,
    search = plan.search,
    points = count_points(plan.budget, list),
    values = plan.space:plain_values(),
  }
  results:identify(state.sweep_names)
  results.script_params = state.params
  local sweep = {
    plan = plan,
    journal = state.journal,
    replay = state.replay,
    results = results,
    rows = {},
    dealt = 0,
    works = {},
    winners = {},
    heap = {},
  }
  origins[results] = { sweep = sweep, list = list }
  if settings.list then
    list_points(sweep, list, state.printer)
    return results
  end
  check_device_changes(list)
  core.sync() -- a fault in earlier work is not the first point's
  core.reset_captures()
  resume(sweep)
  if plan.search == "all" and results.points and results.points < count_points({}, list) then
    util.warn("%s has no `search`, so its budget takes the first points of each group", results.name)
  end
  local is_large = (results.points or 0) > LARGE_SWEEP
  local _ <close> = is_large and util.collect_at(120) or nil
  local problem, kind = measure_all(sweep, list)
  random.seed_top_level(number)
  results:rank()
  state.has_bad_rows = state.has_bad_rows or results:has_bad_rows()
  state.printer:show(results)
  if kind then core.rethrow(problem, kind) end
  return results
end

return run
