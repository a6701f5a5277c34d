-- An explanation as text: one short screen, and an annotated listing.
local Canvas = require "culua.report.canvas"
local Results = require "culua.results"
local core = require "culua.core"
local sheet = require "culua.report.sheet"
local units = require "culua.units"
local util = require "culua.util"

local explanation = {}

local MOST_FINDINGS, MOST_KERNELS, MOST_USES, MOST_LINES = 3, 8, 4, 5
local LONGEST_NAME, LONGEST_SOURCE = 60, 110
-- Above these shares of a unit's peak, a kernel with no findings is near that limit, or at it.
local NEAR_LIMIT, AT_LIMIT = 0.75, 0.85

local BOUND_BY = { memory = "memory", cache = "the cache", shared = "shared memory", launch = "launching" }

-- NVIDIA's reasons for a stall, where they do not speak for themselves.
local STALLS = {
  selected = "its turn",
  not_selected = "its turn",
  wait = "arithmetic",
  dispatch_stall = "its turn",
  math_pipe_throttle = "a busy pipe",
  long_scoreboard = "memory",
  short_scoreboard = "shared or special",
  lg_throttle = "memory's queue",
  mio_throttle = "shared's queue",
  tex_throttle = "texture's queue",
  drain = "stores",
  membar = "a fence",
  branch_resolving = "a branch",
  no_instructions = "code",
  imc_miss = "constants",
}

---@param share number
---@return string
local function percent(share) return units.amount(share, "%") end

---@param name string
---@return string
local function short(name) return Canvas.shorten(units.printable(name), LONGEST_NAME) end

---@param text string
---@return string
local function source_text(text) return Canvas.shorten(units.printable((text:gsub("\t", "  "))), LONGEST_SOURCE) end

---@param e gpu.Explanation
---@return string
function explanation.headline(e)
  local first = e.kernels[1]
  local what = #e.kernels == 1 and short(first.name) or "the work"
  if #e.kernels == 1 and first.launches > 1 then what = ("%s, %d times"):format(what, first.launches) end
  local flags = #e.flags > 0 and (" (%s)"):format(units.printable(table.concat(e.flags, ", "))) or ""
  local bound = e.bound and ", bound by " .. (BOUND_BY[e.bound] or units.printable(e.bound)) or ""
  return ("%s: %s%s%s"):format(what, units.duration(e.time), flags, bound)
end

---@param kernel gpu.ExplainedKernel
---@return string[] what it uses, and how it was launched
function explanation.facts(kernel)
  local facts = {}
  local uses = util.map(util.first(kernel.uses, MOST_USES), function(use)
    local amount = use.amount and (" (%s)"):format(use.amount) or ""
    return ("%s %s%s"):format(use.unit, percent(use.share), amount)
  end)
  if #uses > 0 then facts[1] = "of peak: " .. table.concat(uses, ", ") end
  if not (kernel.grid and kernel.block) then return util.map(facts, units.printable) end
  local launch = { "grid " .. units.extent(kernel.grid), "block " .. units.extent(kernel.block) }
  launch[#launch + 1] = kernel.registers and util.plural(kernel.registers, "register")
  launch[#launch + 1] = (kernel.shared or 0) > 0 and units.amount(kernel.shared, "B") .. " shared" or nil
  launch[#launch + 1] = kernel.occupancy and "occupancy " .. percent(kernel.occupancy)
  facts[#facts + 1] = table.concat(launch, ", ")
  return util.map(facts, units.printable)
end

---@param title string
---@param text fun(row: Record): string?
---@param is_left? boolean
---@return Column
local function column(title, text, is_left) return { title = title, text = text, left = is_left } end

---@param e gpu.Explanation
---@param most? integer
---@return Sheet
function explanation.kernels(e, most)
  local function busiest(kernel)
    local use = kernel.uses[1]
    return use and use.unit .. " " .. percent(use.share)
  end
  local rows = util.first(e.kernels, most)
  local columns = {
    column("kernel", function(kernel) return short(kernel.name) end, true),
    column("count", function(kernel) return tostring(kernel.launches) end),
  }
  if rows[1].time then
    columns[3] = sheet.column("time (%s)", rows, function(kernel) return kernel.time end, units.TIME)
    columns[4] = column("share", function(kernel) return kernel.share and percent(kernel.share) end)
  end
  if util.find(rows, busiest) then
    columns[#columns + 1] = column("bound by", function(kernel) return kernel.bound end, true)
    columns[#columns + 1] = column("busiest, of peak", busiest, true)
  end
  return {
    columns = columns,
    rows = rows,
    notes = { #rows < #e.kernels and ("and %d more"):format(#e.kernels - #rows) or nil },
  }
end

---@param finding gpu.Finding
---@param e gpu.Explanation
---@return string
function explanation.finding(finding, e)
  local cost = finding.cost
    and ("costs about %s, or %s"):format(units.duration(finding.cost), percent(finding.cost / e.time))
  local where = finding.file and ("%s:%d"):format(finding.file, finding.line or 0)
  local kernel = (#e.kernels > 1 or not where) and short(finding.kernel)
  local number = finding.source and tostring(finding.line) or ""
  local margin = (" "):rep(#number)
  local lines = {
    ("%s: %s"):format(finding.cause, cost or "a guess, whose cost was not measured"),
    ("%s--> %s"):format(margin, where and kernel and where .. ", in " .. kernel or where or kernel),
  }
  local quoted = finding.source or finding.instruction
  if quoted then lines[3] = ("%s | %s"):format(number, source_text(quoted:match "^%s*(.*)")) end
  lines[#lines + 1] = ("%s = %s"):format(margin, finding.evidence)
  lines[#lines + 1] = ("%s = try: %s"):format(margin, finding.advice)
  return table.concat(util.map(lines, units.printable), "\n")
end

---@param line gpu.ExplainedLine
---@return string? the reason that has most of its samples
local function main_stall(line)
  local best
  for _, reason in ipairs(util.sorted_keys(line.stalls)) do
    if not best or line.stalls[reason] > line.stalls[best] then best = reason end
  end
  return best and (line.share or 0) >= 0.005 and (STALLS[best] or best) or nil
end

---@param line gpu.ExplainedLine
---@return string
local function place_of(line)
  return line.file and ("%s:%d"):format(line.file, line.line or 0) or line.instruction or ""
end

---@param e gpu.Explanation
---@return string
local function costliest_line(e)
  local lines = util.map(e.lines, function(line) return main_stall(line) and line end)
  table.sort(lines, function(a, b) return a.share > b.share end)
  local texts = util.map(util.first(lines, MOST_FINDINGS), function(line)
    return units.printable(("  %4s  %s, waiting for %s"):format(percent(line.share), place_of(line), main_stall(line)))
  end)
  return texts[1] and " Warps spend most of their time at:\n" .. table.concat(texts, "\n") or ""
end

---Where issuing is the limit, every instruction costs the same, wherever the warps wait.
---@param e gpu.Explanation
---@return string?
local function most_issued(e)
  local kernel = e.kernels[1]
  local use = kernel.uses[1]
  local is_bound = use and use.unit == "instruction issue" and use.share >= NEAR_LIMIT
  if not (is_bound and kernel.instructions) then return nil end
  local function share(line) return (line.instructions or 0) / (kernel.instructions or 1) end
  ---@type gpu.ExplainedLine[]
  local lines = util.map(
    e.lines,
    function(line) return line.kernel == kernel.name and line.source and share(line) > 0.005 and line or nil end
  )
  table.sort(lines, function(a, b) return share(a) > share(b) end)
  local texts = util.map(util.first(lines, MOST_LINES), function(line)
    local text = short((line.source or ""):match "^%s*(.*)")
    return ("  %4s  %s  %s"):format(percent(share(line)), units.printable(place_of(line)), text)
  end)
  return texts[1] and "The lines that issue most instructions:\n" .. table.concat(texts, "\n")
end

---@param e gpu.Explanation
---@return string? for work with no findings
function explanation.all_clear(e)
  if #e.findings > 0 then return nil end
  if not e.is_complete then return "Nothing was found, in what could be seen." end
  if e.bound == "launch" then return "It is too short for anything but its launch to count." end
  local use = e.kernels[1].uses[1]
  if not use or use.share < NEAR_LIMIT then return "No one cause costs much." .. costliest_line(e) end
  return ("It is %s its limit, %s. To go faster, it must do less of that."):format(
    use.share < AT_LIMIT and "near" or "at",
    units.printable(use.unit)
  )
end

---@param content Sheet
---@return string
local function table_text(content) return (sheet.text(content):gsub("\n$", "")) end

---@param e gpu.Explanation
---@return string
local function summary(e)
  local headline = explanation.headline(e)
  if #e.kernels > 1 then return headline .. "\n\n" .. table_text(explanation.kernels(e, MOST_KERNELS)) end
  return table.concat({ headline, table.unpack(explanation.facts(e.kernels[1])) }, "\n  ")
end

---@param e gpu.Explanation
---@param parts string[]
---@param most integer
local function add_findings(e, parts, most)
  for _, finding in ipairs(util.first(e.findings, most)) do
    parts[#parts + 1] = explanation.finding(finding, e)
  end
  local rest = util.map(e.findings, function(finding, i) return i > most and units.printable(finding.cause) or nil end)
  parts[#parts + 1] = rest[1] and "Of less cost: " .. table.concat(rest, ", ") .. "."
  parts[#parts + 1] = explanation.all_clear(e)
  parts[#parts + 1] = most_issued(e)
  for _, note in ipairs(e.notes) do
    parts[#parts + 1] = "note: " .. note:gsub("[^\n]+", units.printable)
  end
end

---@param e gpu.Explanation
---@return string
function explanation.text(e)
  local parts = { summary(e) }
  add_findings(e, parts, MOST_FINDINGS)
  return table.concat(parts, "\n\n")
end

---@param e gpu.Explanation that has an `other`
---@return string
function explanation.comparison(e)
  local other = assert(e.other)
  local function side(key)
    return column(key, function(difference) return units.amount(difference[key], difference.unit) end)
  end
  local columns = { column("", function(difference) return difference.what end, true), side "first", side "second" }
  local parts = { ("first   %s\nsecond  %s"):format(explanation.headline(e), explanation.headline(other)) }
  parts[#parts + 1] = e.differences[1] and table_text { columns = columns, rows = e.differences }
  parts[#parts + 1] = e.verdict
  local slower = e.time >= other.time and e or other
  parts[#parts + 1] = e.decisive and explanation.finding(e.decisive, slower)
  for _, note in ipairs(slower.notes) do
    parts[#parts + 1] = "note: " .. note:gsub("[^\n]+", units.printable)
  end
  return table.concat(parts, "\n\n")
end

---@param lines gpu.ExplainedLine[]
---@return Sheet[] one for each file of each kernel
function explanation.listings(lines)
  local function count(line) return line.instructions and units.exact(line.instructions) end
  local columns = {
    column("time", function(line) return line.share and units.percent(line.share) end),
    column("waits for", main_stall, true),
    column("instructions", count),
    column("lanes", function(line) return line.lanes and ("%.0f"):format(line.lanes) end),
    column("line", function(line) return line.line and tostring(line.line) end),
    column("source", function(line) return source_text(line.source or line.instruction or "") end, true),
  }
  local sheets = {}
  for i, line in ipairs(lines) do
    local before = lines[i - 1]
    if not before or before.kernel ~= line.kernel or before.file ~= line.file then
      local heading = short(line.kernel) .. (line.file and ", in " .. line.file or "")
      sheets[#sheets + 1] = { heading = { heading }, columns = columns, rows = {} }
    end
    table.insert(sheets[#sheets].rows, line)
  end
  return sheets
end

---@param lines gpu.ExplainedLine[]
---@return string
function explanation.listing(lines)
  if #lines == 0 then return "no lines: the code could not be watched as it ran" end
  return table.concat(util.map(explanation.listings(lines), table_text), "\n\n")
end

---@param results Results
---@return gpu.Row[] those that have an explanation
function explanation.rows(results)
  return util.map(results.rows, function(row) return core.form_of(row).explanation and row end)
end

---@param results Results
---@param row gpu.Row
---@return string
function explanation.subject(results, row)
  return "of " .. units.printable(#results.axes > 0 and Results.point_name(row, results.axes) or results.name)
end

---@param results Results
---@param indent string which makes it a block of code, in Markdown
---@return string to follow the sweep's table
function explanation.of_sweep(results, indent)
  local texts = util.map(explanation.rows(results), function(row)
    local text = ("Explanation %s\n\n%s"):format(explanation.subject(results, row), explanation.text(row.explanation))
    return "\n" .. text:gsub("[^\n]+", indent .. "%0") .. "\n"
  end)
  return table.concat(texts)
end

return explanation
