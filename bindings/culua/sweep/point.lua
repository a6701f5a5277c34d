-- Runs one point of a sweep, and turns whatever happens into a row.
local Launches = require "culua.sweep.launches"
local Results = require "culua.results"
local Variants = require "culua.sweep.variants"
local bench = require "culua.gpu.bench"
local core = require "culua.core"
local groups = require "culua.sweep.groups"
local objectives = require "culua.results.objectives"
local random = require "culua.gpu.random"
local rates = require "culua.results.rates"
local settings = require "culua.settings"
local util = require "culua.util"

local point = {}

---@class Trial one point being run
---@field plan Plan
---@field params Params the script's own copy
---@field common Common
---@field variant? Variant
---@field device gpu.Device
---@field cutoff? number
---@field verifier Verifier
---@field launches Launches
---@field log? userdata[] the launchers that the work called
---@field heap { has_leftovers?: boolean } the sweep's: whether its points may have left blocks taken with malloc
---@field met_leftovers? boolean
---@field kernel? gpu.Kernel
---@field row gpu.Row

local STATUS_OF_KIND = {
  compile = "compile",
  limit = "skipped",
  memory = "skipped",
  mismatch = "wrong",
  stray = "fault",
  fault = "fault",
  timeout = "timeout",
}

local LEFTOVERS = "Earlier runs left memory taken with malloc, which may be the cause. Free it in the same point, or \z
  give the kernel a buffer to take its memory from"

-- What a row keeps of its measurement as it is.
local DETAILS = { "offset", "jitter", "clock", "graph", "written", "unwritten" }

---Sets the row's time, and the rates that follow from it.
---@param row gpu.Row
---@param measurement Measured
---@param device gpu.Device
local function set_time(row, measurement, device)
  row.time, row.error, row.samples, row.flags =
    measurement.median, measurement.error, measurement.samples, measurement.flags
  for _, key in ipairs(DETAILS) do
    row[key] = measurement[key] or nil
  end
  rates.set(row, measurement, device)
  local metrics = row.metrics
  metrics.energy_j = measurement.energy
  for name, value in pairs(measurement.counters or {}) do
    metrics[name] = value
  end
end

---@param trial Trial
---@param common Data
---@return Data
local function set_up(trial, common)
  local setup = trial.plan.spec.setup
  if not setup then return common end
  return setup(trial.params, common, trial.kernel)
end

---@param row gpu.Row
---@param objective? Objective
local function check_objective(row, objective)
  if not objective or objectives.value(objective, row) or not rates.is_ranked(row) then return end
  local name, value = objective.name, row.metrics[objective.name]
  if value ~= nil then util.raise("the objective %s must be a finite number, got %s", name, core.describe(value)) end
  util.raise("the point has no metric '%s' to rank it by%s", name, core.suggest(name, util.sorted_keys(row.metrics)))
end

---@param trial Trial
---@param data Data
---@param measurement Measured
local function conclude(trial, data, measurement)
  set_time(trial.row, measurement, trial.device)
  local metrics = trial.plan.spec.metrics
  local own = metrics and metrics(trial.params, data, measurement.median, trial.kernel) or {}
  util.check_type(own, "what metrics returns", "table")
  for name, value in pairs(own) do
    if type(name) ~= "string" or not util.index_of({ "number", "string", "boolean" }, type(value)) then
      util.raise("metrics must return numbers, strings or booleans by name; %s is %s", name, core.describe(value))
    end
    if util.index_of(Results.COMPUTED, name) then
      util.raise("the metric %s is culua's own; choose another name", name)
    end
    trial.row.metrics[name] = value
  end
  check_objective(trial.row, trial.plan.objective)
  core.sync()
end

---@param trial Trial
---@param held Held frees the data when it is closed
---@return Data
local function fresh_data(trial, held)
  local common = trial.common:fresh()
  table.insert(held, core.scope())
  table.insert(held, random.restart "point")
  local launches = core.heap_launches()
  trial.met_leftovers = trial.heap.has_leftovers and core.heap_in_use()
  local function note_leftovers()
    if core.heap_launches() > launches then trial.heap.has_leftovers = true end
  end
  table.insert(held, util.finally(note_leftovers))
  return set_up(trial, common)
end

---@param trial Trial
---@param data Data
local function do_work(trial, data)
  trial.log = {}
  local _ <close> = Launches.observe(trial.log)
  trial.plan.spec.run(trial.params, data, trial.kernel)
end

---@param trial Trial
local function run_recorded(trial)
  local held <close> = util.held()
  local data = fresh_data(trial, held)
  local verifier = trial.verifier
  local method =
    util.merged(trial.plan.method, { cutoff = trial.cutoff, undone = true, checked = verifier.check and true })
  local _ <close> = core.watch()
  local summary, checkpoint <close> = core.measure(function() do_work(trial, data) end, method)
  local measurement = bench.conclude(summary, method)
  verifier:check_outputs(trial, data, summary, checkpoint)
  conclude(trial, data, measurement)
  if not verifier:is_on_trial() then return end
  checkpoint:undo()
  verifier:try_without_work(trial, data)
end

---Runs the work once, and checks it.
---@param trial Trial
---@param data Data
---@param held Held undoes the work when it is closed
---@return number seconds
local function run_once(trial, data, held)
  local plan, checkpoint = trial.plan, core.checkpoint()
  table.insert(held, checkpoint)
  core.set_timeout(plan.timeout, true)
  local seconds = core.time(function() do_work(trial, data) end).wall
  core.set_timeout(plan.timeout)
  checkpoint:finish()
  trial.verifier:check_present(trial, data)
  return seconds
end

---Any sample may be the last, whose data `metrics` sees, so each is undone only when the next begins.
---@param trial Trial
local function run_by_wall_clock(trial)
  local method = util.merged(trial.plan.method, { cutoff = trial.cutoff })
  local _ <close> = core.watch()
  local held <close> = util.held()
  local data
  local function take_sample()
    if #held > 0 then
      data = nil
      held:close()
      trial.kernel = Variants.kernel(trial.variant) -- with its variables as they were
    end
    data = fresh_data(trial, held)
    return run_once(trial, data, held)
  end
  local summary = core.sample(take_sample, method)
  summary.footprint = select(2, core.count_buffers())
  conclude(trial, data, bench.conclude(summary, method))
  if trial.met_leftovers then table.insert(trial.row.flags, "heap") end
  data = nil
  held:close()
  if trial.verifier:is_on_trial() then trial.verifier:try_without_work(trial, fresh_data(trial, held)) end
end

---@param trial Trial
local function run(trial)
  trial.row.work = groups.work(trial.plan.spec, trial.params)
  trial.kernel = Variants.kernel(trial.variant)
  trial.row.compiler = trial.kernel and trial.kernel.module.compiler
  if trial.plan.method.mode == "wall" then
    run_by_wall_clock(trial)
  else
    run_recorded(trial)
  end
  trial.verifier:flag(trial.row)
  trial.row.launches = trial.launches:list(trial.log)
end

---Takes from a row all that was measured.
---@param row gpu.Row
---@param status string
---@param message? string
function point.fail(row, status, message)
  row.status, row.message, row.time, row.error, row.objective_error = status, message, nil, nil, nil
  for _, key in ipairs(DETAILS) do
    row[key] = nil
  end
  row.samples, row.flags, row.metrics, row.launches, row.explanation = {}, {}, {}, nil, nil
end

---Fills in the trial's row. Raises only what must end the sweep.
---@param trial Trial
---@return gpu.Row
function point.run(trial)
  local row = trial.row
  core.set_timeout(trial.plan.timeout)
  local ok, problem, kind = core.attempt(run, trial)
  if not ok and kind ~= "interrupt" then
    -- Work that is still queued belongs to this point, and so does a fault in it.
    core.set_timeout(trial.plan.timeout)
    local settled, late_problem, late_kind = core.attempt(core.sync)
    if not settled then
      problem, kind = late_problem, late_kind
    end
  end
  -- Before a fault can lose the records.
  if settings.trace_file and kind ~= "interrupt" then require("culua.gpu.trace").collect() end
  if ok then return row end
  if kind == "interrupt" or kind == "fatal" or kind == "lost" or util.usage_of(problem) then
    core.rethrow(problem, kind)
  end
  if kind == "mismatch" and trial.met_leftovers then
    problem, kind = ("%s\n%s"):format(problem, LEFTOVERS), "error"
  end
  point.fail(row, STATUS_OF_KIND[kind] or "error", tostring(problem))
  return row
end

-- Code that counts its instructions runs up to this many times as long.
local COUNTING_COST = 1000

---Sets the point up again, and undoes its work afterwards.
---@param trial Trial whose row has a time
---@return gpu.Explanation
function point.explain(trial)
  local plan = trial.plan
  local method = util.merged(plan.method, { undone = true, mode = plan.method.mode == "wall" and "cold" or nil })
  core.set_timeout(plan.timeout + COUNTING_COST * trial.row.time)
  trial.kernel = Variants.kernel(trial.variant)
  local held <close> = util.held()
  local data = fresh_data(trial, held)
  return require("culua.explain").with_method(function() plan.spec.run(trial.params, data, trial.kernel) end, method)
end

return point
