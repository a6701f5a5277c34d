-- What a page opens with: each group's winner, the axes that matter, and the figures that show them.
local Results = require "culua.results"
local core = require "culua.core"
local figure = require "culua.report.figure"
local objectives = require "culua.results.objectives"
local plots = require "culua.report.plots"
local rates = require "culua.results.rates"
local sheet = require "culua.report.sheet"
local tabulate = require "culua.report.tabulate"
local units = require "culua.units"
local util = require "culua.util"
local variables = require "culua.report.variables"

local summary = {}

local MOST_CELLS_ALONG, MOST_PROFILES, MOST_COMPARED, MOST_COLUMNS = 48, 8, 8, 4

---@param ratio number
---@return string
local function times(ratio) return (ratio < 1000 and "%.2f×" or "%.3g×"):format(ratio) end

---@param group Ranked
---@return string?
local function over_median(group)
  local all = util.map(group.rows, function(row) return rates.is_ranked(row) and row.time or nil end)
  table.sort(all)
  return times((all[(#all + 1) // 2] + all[#all // 2 + 1]) / 2 / group.best.time)
end

---@param results Results
---@return Column
local function gain_column(results)
  if not results.baseline then return { title = "speed-up over the median point", text = over_median } end
  return {
    title = "speed-up over " .. units.label(results.baseline),
    text = function(group)
      local metrics = group.best.metrics
      if not metrics.speedup then return "no baseline" end
      return ("%s ± %.2f"):format(times(metrics.speedup), metrics.speedup_error)
    end,
  }
end

---@param group Ranked
---@return string
local function remarks(group)
  if not group.best then return "none of its points can be ranked" end
  local words = util.first(group.best.flags)
  if #group.ties > 0 then table.insert(words, 1, "ties with " .. util.plural(#group.ties, "other")) end
  return table.concat(words, ", ")
end

---@param results Results with an objective
---@param group Ranked
---@return gpu.Row? the best of the baseline's rows, or without a baseline the median
local function yardstick(results, group)
  local ranked = objectives.sorted(results.objective, group.rows)
  if not results.baseline then return ranked[(#ranked + 1) // 2] end
  local names = util.sorted_keys(results.baseline)
  return util.find(ranked, function(row)
    return not util.find(names, function(name)
      return units.label(core.peek(row, "params", name)) ~= units.label(results.baseline[name])
    end)
  end)
end

---@param results Results with an objective
---@return Column[] the winner's value, and that which it is to be held against
local function objective_columns(results)
  local objective = assert(results.objective)
  local others = util.memoized(function(group) return yardstick(results, group) or false end)
  local function own(group) return group.best and objectives.value(objective, group.best) end
  local function other(group) return others[group] and objectives.value(objective, others[group]) or nil end
  local title = results.baseline and "that of " .. units.label(results.baseline) or "that of the median point"
  return { sheet.column(objective.name, results.groups, own), sheet.column(title, results.groups, other) }
end

---Many axes share one cell, which wraps, so that the gain stays in sight.
---@param results Results
---@return Column[] for rows that are groups
local function point_columns(results)
  local grouping = plots.group_axes(results)
  local chosen = util.map(results.axes, function(name) return not util.index_of(grouping, name) and name or nil end)
  local columns = util.map(tabulate.axis_columns(results), function(column)
    local text, names_group = column.text, util.index_of(grouping, column.title)
    column.text = function(group) return (group.best or names_group) and text(group.best or group.rows[1]) or nil end
    return (names_group or #chosen <= MOST_COLUMNS) and column or nil
  end)
  local function point(group) return group.best and Results.point_name(group.best, chosen) end
  if #chosen > MOST_COLUMNS then columns[#columns + 1] = { title = "point", left = true, text = point } end
  return columns
end

---@param results Results
---@return Sheet? with a row for each group; nothing if no group has a choice
function summary.winners(results)
  local groups = results.groups
  if #groups == #results.rows then return nil end
  local columns = point_columns(results)
  local function add(column)
    if not column then return end
    local text = column.text
    column.text = function(group) return group.best and text(group) end
    columns[#columns + 1] = column
  end
  for _, column in ipairs(results.objective and objective_columns(results) or {}) do
    add(column)
  end
  add(sheet.column("time (%s)", groups, function(group) return group.best and group.best.time end, units.TIME))
  add { title = "±", text = function(group) return units.percent(group.best.error / group.best.time) end }
  if not results.objective then add(gain_column(results)) end
  if util.find(groups, function(group) return remarks(group) ~= "" end) then
    columns[#columns + 1] = { title = "", text = remarks, left = true }
  end
  return { columns = columns, rows = groups }
end

---@param influences Influence[]
---@return Sheet
function summary.axes(influences)
  local function cost(each) return each.is_ratio and times(each.worst.loss) or ("%.3g"):format(each.worst.loss) end
  local columns = {
    { title = "axis", left = true, text = function(each) return each.name end },
    { title = "best value", text = function(each) return units.label(each.best.value) end },
    { title = "worst value", text = function(each) return units.label(each.worst.value) end },
    { title = "the worst costs", text = cost },
  }
  if #influences > 1 then
    local function share(each) return each.share and units.amount(each.share, "%") end
    columns[#columns + 1] = { title = "share of the variance", text = share }
  end
  return { columns = columns, rows = influences }
end

---@param influences Influence[]
---@return Figure[] one for each axis that matters most, all to one scale
function summary.profiles(influences)
  local is_ratio = influences[1].is_ratio
  local range, title = { is_ratio and 1 or 0, influences[1].worst.loss }, is_ratio and "cost (×)" or "cost"
  return util.map(util.first(influences, MOST_PROFILES), function(each)
    local request = { x = { "value", title = each.name }, y = { "loss", title = title } }
    local made = figure.of_records(each.levels, request)
    made.x.is_chosen, made.y.range = true, range
    return made
  end)
end

---@param results Results
---@param influences Influence[]
---@return Figure[] of the sweep as a whole
function summary.figures(results, influences)
  local axes, grouping, requests = plots.axes(results), plots.group_axes(results), {}
  local first, second = influences[1], influences[2]
  if #axes <= 2 or not first then
    requests[1] = #axes > 0 and {} or nil
  elseif #grouping == 1 and #results.groups > 2 then
    requests[1] = { x = grouping[1], series = #first.levels <= MOST_COMPARED and first.name or {} }
  elseif #grouping > 0 then
    requests[1] = {}
  end
  if second and #results.groups == 1 and math.max(#first.levels, #second.levels) <= MOST_CELLS_ALONG then
    requests[#requests + 1] = { x = first.name, series = second.name, kind = "heat" }
  end
  return util.map(requests, function(request)
    local made = figure.of_results(results, request)
    return #made.lines > 0 and made or nil
  end)
end

---@param results Results with a Pareto front
---@return Figure[] the objective against time, for each of the first groups
function summary.fronts(results)
  local all, grouping = variables.of_results(results), plots.group_axes(results)
  local y = all[results.objective.name]
  return util.map(util.first(results.groups, MOST_PROFILES), function(group)
    local points = {}
    for _, is_front in ipairs { false, true } do -- the front is drawn last, on top
      for _, row in ipairs(group.rows) do
        if objectives.score(results.objective, row) and (results.pareto[row] or false) == is_front then
          points[#points + 1] = { x = row.time, y = y.value(row), set = is_front and "Pareto front" or "others" }
        end
      end
    end
    if #points == 0 then return nil end
    local x = { "x", title = variables.time(results).title, unit = "s" }
    local made = figure.of_records(points, { x = x, y = { "y", title = y.title }, series = "set", kind = "points" })
    made.y.scale, made.legend = y.scale, #grouping > 0 and Results.point_name(group.rows[1], grouping) or "rows"
    return made
  end)
end

return summary
