-- From rows and a choice of columns to the points of a figure, whatever draws it.
local plots = require "culua.report.plots"
local rates = require "culua.results.rates"
local tabulate = require "culua.report.tabulate"
local units = require "culua.units"
local util = require "culua.util"
local variables = require "culua.report.variables"

local figure = { KINDS = { "lines", "points", "heat" } }

-- As many as have a marker of their own; as many as are drawn unasked; the rows of a heat map.
local MOST_SERIES, MOST_UNASKED, MOST_HEAT_ROWS = 16, 10, 256

---@class Request
---@field x? string|gpu.PlotColumn
---@field y? string|gpu.PlotColumn
---@field series? string|string[]
---@field kind? string
---@field where? gpu.Point

---@class Mark
---@field x Scalar
---@field y number
---@field error? number
---@field row SheetRow

---@class Line the marks of one series
---@field name string
---@field order? number its value, if it is told by one number
---@field marks Mark[]
---@field at table<Scalar, Mark>
---@field is_unmarked? boolean only its line is drawn
---@field is_unjoined? boolean only its markers are

---@class Figure
---@field kind string
---@field x Variable
---@field y Variable
---@field legend string the title of the series
---@field lines Line[]
---@field notes string[] what a reader should know, which is not drawn
---@field source string[] the same, of where the rows came from

---With room for an axis's margins and unit.
---@param value? Scalar
---@return boolean
local function is_finite(value) return type(value) == "number" and value >= -1e290 and value <= 1e290 end

---@param variable Variable
---@param value? Scalar
---@return boolean
local function has_place(variable, value)
  if type(value) ~= "number" then return value ~= nil end
  return is_finite(value) and (value > 0 or not variable.log)
end

---@param rows SheetRow[]
---@param all Variables
---@param where? gpu.Point
---@return SheetRow[]
local function selected(rows, all, where)
  if where == nil then return rows end
  util.check_type(where, "where", "table")
  for _, key in ipairs(util.sorted_keys(where)) do
    local value, wanted = variables.choose(all, key, "where").value, units.label(where[key])
    local number = type(where[key]) == "string" and tonumber(wanted)
    rows = util.map(rows, function(row)
      local own = value(row)
      return (number and own == number or units.label(own) == wanted) and row or nil
    end)
    if #rows == 0 then util.raise("where: no row is left with %s=%s", key, wanted) end
  end
  return rows
end

---@param made Figure
---@param rows SheetRow[]
---@param is_usable? fun(row: SheetRow): boolean
---@return Mark[]
local function marks_of(made, rows, is_usable)
  local x, y = made.x, made.y
  local marks = util.map(rows, function(row)
    local along, up = x.value(row), y.value(row)
    if is_usable and not is_usable(row) then return nil end
    if type(up) ~= "number" or not (has_place(x, along) and has_place(y, up)) then return nil end
    local spread = y.error and y.error(row)
    return { x = along, y = up, error = is_finite(spread) and spread or nil, row = row }
  end)
  if #marks < #rows then
    local why = is_usable and "failed, not ranked, or with no value to draw" or "with no value to draw"
    table.insert(made.notes, ("left out: %s of %d, %s"):format(util.plural(#rows - #marks, "row"), #rows, why))
  end
  return marks
end

---@param marks Mark[]
---@param series Variable[]
---@param most? integer
---@return Line[]? nothing if there would be more than `most`
local function split(marks, series, most)
  if #series == 0 then return { marks[1] and { name = "", marks = marks, at = {} } } end
  local lines, tree = {}, {}
  for _, mark in ipairs(marks) do
    local node = tree
    for i = 1, #series do
      local value = series[i].value(mark.row)
      if value == nil or value ~= value then value = "" end
      node[value] = node[value] or {}
      node = node[value]
    end
    if not node.marks then
      if #lines == most then return nil end
      local values = util.map(series, function(variable) return units.label(variable.value(mark.row)) end)
      node.name, node.order, node.marks, node.at = table.concat(values, ", "), tonumber(values[1]), {}, {}
      lines[#lines + 1] = node
    end
    table.insert(node.marks, mark)
  end
  local is_numbered = #series == 1 and not util.find(lines, function(line) return not is_finite(line.order) end)
  if is_numbered then table.sort(lines, function(a, b) return a.order < b.order end) end
  return lines
end

---@alias Settle fun(held: gpu.Row, row: gpu.Row): gpu.Row? the better of two, if they can be compared

---@param line Line
---@param settle? Settle
---@return boolean whether one mark is left at each x
local function thin_out(line, settle)
  local kept, is_single = {}, true
  for _, mark in ipairs(line.marks) do
    local held = line.at[mark.x]
    local better = held and settle and settle(held.row, mark.row)
    if not better then
      kept[#kept + 1], line.at[mark.x], is_single = mark, mark, is_single and not held
    elseif better == mark.row then
      held.y, held.error, held.row = mark.y, mark.error, mark.row
    end
  end
  line.marks = kept
  return is_single
end

---@param made Figure
---@param marks Mark[]
---@param series Variable[]
---@param how { settle?: Settle, may_cut?: boolean }
---@return Figure
local function complete(made, marks, series, how)
  local lines = assert(split(marks, series))
  local most = made.kind == "heat" and MOST_HEAT_ROWS or how.may_cut and MOST_UNASKED or MOST_SERIES
  made.legend = table.concat(util.map(series, function(variable) return variable.title end), ", ")
  if #lines > most and not how.may_cut then
    util.raise("%s makes %d series, and a figure can tell %d apart; pick some with `where`", made.legend, #lines, most)
  end
  local is_single, kept = true, 0
  for _, line in ipairs(lines) do
    is_single = thin_out(line, how.settle) and is_single
    kept = kept + #line.marks
  end
  if kept < #marks then table.insert(made.notes, "each point is the best row over the other axes") end
  if #lines > most then table.insert(made.notes, ("the first %d of %d series are drawn"):format(most, #lines)) end
  if made.kind == "heat" and not is_single then
    util.raise "several rows fall in one cell of the heat map; pick some with `where`"
  end
  made.kind, made.lines = made.kind or is_single and "lines" or "points", util.first(lines, most)
  return made
end

---@param all Variables
---@param request Request
---@return Figure
---@return Variable[] series
local function begin(all, request)
  if request.kind ~= nil then util.check_choice(request.kind, "kind", figure.KINDS) end
  local made = { kind = request.kind, notes = {}, source = {} }
  made.x, made.y = variables.choose(all, request.x, "x"), variables.choose(all, request.y, "y")
  local names = util.check_strings(request.series or {}, "series")
  return made, util.map(names, function(name) return variables.choose(all, name, "series") end)
end

---@param rows Record[]
---@param request Request
---@return Figure
function figure.of_records(rows, request)
  if not (request.x and request.y) then util.raise "a plot of records needs x and y, the names of two columns" end
  local all = variables.of_records(rows)
  local made, series = begin(all, request)
  return complete(made, marks_of(made, selected(rows, all, request.where)), series, {})
end

---@param marks Mark[]
---@param variable Variable
---@param series Variable[]
---@return boolean whether x and the series leave its value open
local function is_free(marks, variable, series)
  for _, line in ipairs(assert(split(marks, series))) do
    local seen = {}
    for _, mark in ipairs(line.marks) do
      local value = variable.value(mark.row)
      if seen[mark.x] == nil then seen[mark.x] = value end
      if seen[mark.x] ~= value then return true end
    end
  end
  return false
end

---@param marks Mark[]
---@param series Variable[]
---@param names string[] of axes
---@return Variable[] the series, and those of the axes that tell more rows apart
local function extended(marks, series, names)
  local longer = util.first(series)
  for _, axis in ipairs(util.map(names, variables.axis)) do
    if is_free(marks, axis, longer) then longer[#longer + 1] = axis end
  end
  return longer
end

---@param results Results
---@return Settle
local function settler(results)
  local group_of = {}
  for _, group in ipairs(#results.groups > 1 and results.groups or {}) do
    for _, row in ipairs(group.rows) do
      group_of[row.index] = group
    end
  end
  return function(held, row)
    if group_of[held.index] ~= group_of[row.index] then return nil end
    return plots.is_better(row, held, results.objective) and row or held
  end
end

---Rows of different groups solve different problems, so no series stands for the best of several groups.
---@param results Results
---@param request Request
---@return Figure
function figure.of_results(results, request)
  local all, grouping = variables.of_results(results), plots.group_axes(results)
  local along = not request.x and plots.along(results, grouping, request)
  local x = request.x or along and along.name or results.axes[1] or "device_name"
  local ranked_by = results.objective and all[results.objective.name] and results.objective.name or "time"
  local made, series = begin(all, util.merged(request, { x = x, y = request.y or ranked_by }))
  local marks = marks_of(made, selected(results.rows, all, request.where), rates.is_ranked)
  made.source = tabulate.heading(results)
  if not made.x.is_chosen then
    made.kind = made.kind or "points"
    local by_group = util.map(grouping, variables.axis)
    return complete(made, marks, not request.series and split(marks, by_group, MOST_UNASKED) and by_group or series, {})
  end
  series = extended(marks, series, grouping)
  local most = made.kind == "heat" and MOST_HEAT_ROWS or MOST_UNASKED
  for _, name in ipairs(request.series and {} or results.axes) do
    local longer = extended(marks, series, { name })
    if #longer > #series and split(marks, longer, most) then series = longer end
  end
  return complete(made, marks, series, { settle = settler(results), may_cut = not request.series })
end

return figure
