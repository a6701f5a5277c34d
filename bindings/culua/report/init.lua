-- The output formats. Each is loaded on first use, to keep the start quick.
local util = require "culua.util"

local format = {}

format.NAMES = { "table", "md", "csv", "json", "t4", "pivot", "chart", "svg", "html", "header" }

local FOR_PEOPLE = { table = true, md = true, pivot = true, chart = true }

---@param name string
---@return boolean whether any other text on standard output would spoil it
function format.is_for_programs(name) return not FOR_PEOPLE[name] end

---@param name string
---@param results Results
---@return string
local function render_one(name, results)
  if name == "json" or name == "t4" then return require("culua.report.exports")[name](results) end
  if name == "pivot" or name == "chart" then return require("culua.report.terminal_plots")[name](results) end
  local sheet, content = require "culua.report.sheet", require("culua.report.tabulate").sheet(results)
  local text = name == "md" and sheet.markdown(content) or sheet.text(content, sheet.has_colour(io.stdout))
  local explained = require("culua.report.explanation").of_sweep(results, name == "md" and "    " or "")
  return explained == "" and text or text .. explained
end

---@param name string
---@return string what stands between two tables
function format.separator(name) return (name == "json" or name == "t4") and "" or "\n" end

---@param name string
---@param sweeps (Results|string)[] for svg and html, also pieces that are already in that format
---@param runs? Run[] where they came from
---@param request? Request what a figure is to show
---@return string
function format.render(name, sweeps, runs, request)
  if name == "svg" then return require("culua.report.plot").first_of(sweeps, request) end
  if name == "html" then return require("culua.report.html").page(sweeps, runs or {}) end
  ---@cast sweeps Results[]
  if name == "csv" then return require("culua.report.exports").csv(sweeps) end
  if name == "header" then return require("culua.report.ship.header").text(sweeps) end
  local texts = util.map(sweeps, function(results) return render_one(name, results) end)
  return table.concat(texts, format.separator(name))
end

return format
