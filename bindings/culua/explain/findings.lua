-- Applies the rules to one kernel.
local CODE_RULES = require "culua.explain.code_rules"
local LAUNCH_RULES = require "culua.explain.launch_rules"
local util = require "culua.util"

local findings = {}

local MOST_OTHERS = 3

---@param step Studied
---@param kernel Recorded
---@return Found with only its place
function findings.place(step, kernel)
  local place = step.place and kernel.places[step.place]
  local instruction = not (place and place.source) and ("/*%04x*/ %s"):format(step.offset, step.text) or nil
  return util.merged(place or {}, { instruction = instruction })
end

---Without lines, each instruction stands alone.
---@param step Studied
---@return integer
function findings.line_of(step) return step.place or -step.index end

---@param model KernelModel
---@param guilt table<Studied, number>
---@return Studied[] culprits on the line with the most guilt, the worst first
---@return Studied[] others one from each of the next lines, as far as they have much
local function worst_line(model, guilt)
  local lines, by_line = {}, {}
  for _, step in ipairs(util.map(model.steps, function(step) return guilt[step] and step end)) do
    local line = by_line[findings.line_of(step)] or { guilt = 0, index = step.index }
    if #line == 0 then lines[#lines + 1] = line end
    by_line[findings.line_of(step)], line[#line + 1], line.guilt = line, step, line.guilt + guilt[step]
  end
  table.sort(lines, function(a, b) return a.guilt > b.guilt or a.guilt == b.guilt and a.index < b.index end)
  local culprits = table.remove(lines, 1) or {}
  table.sort(culprits, function(a, b) return guilt[a] > guilt[b] or guilt[a] == guilt[b] and a.index < b.index end)
  return culprits, util.map(lines, function(line) return line.guilt >= culprits.guilt / 4 and line[1] or nil end)
end

---@param others Studied[]
---@param found Found
---@param kernel Recorded
---@return string
local function name_others(others, found, kernel)
  if not others[1].place then return util.plural(#others, "more instruction") end
  local names = util.map(util.first(others, MOST_OTHERS), function(step)
    local place = findings.place(step, kernel)
    return place.file and (place.file == found.file and "line " or place.file:match "[^/]*$" .. ":") .. place.line
  end)
  return table.concat(names, ", ") .. (#others > MOST_OTHERS and " and more" or "")
end

---Half by the time that warps spend on it, and half by the work that it makes.
---@param model KernelModel
---@param waste Waste
---@return table<Studied, number>
local function guilt_of(model, waste)
  local function work(step)
    local counts = step.counts
    return waste[step]
      and waste[step] * math.max(counts.sectors + counts.local_sectors, counts.wavefronts, counts.executed)
  end
  local function time(step) return waste[step] and waste[step] * step.share end
  local guilt, all_work, all_time = {}, math.max(model:sum(work), 1), math.max(model:sum(time), 1e-9)
  for step in pairs(waste) do
    guilt[step] = work(step) / all_work + time(step) / all_time
  end
  return guilt
end

---@param culprits Studied[]
---@return Counts of those that do the same as the first
local function total_counts(culprits)
  local seen = setmetatable({}, getmetatable(culprits[1].counts))
  for _, step in ipairs(culprits) do
    for key, count in pairs(step.opcode == culprits[1].opcode and step.counts or {}) do
      seen[key] = seen[key] + count
    end
  end
  return seen
end

---@class Found: gpu.Finding
---@field share? number of the kernel's time

---@param rule CodeRule
---@param model KernelModel
---@return Found?
local function measured(rule, model)
  local waste, guilt = rule.waste(model)
  local culprits, others = worst_line(model, guilt or guilt_of(model, waste))
  if #culprits == 0 then return nil end
  local relieved = {}
  for key in rule.falls_on:gmatch "%S+" do
    relieved[key] = true
  end
  local found = findings.place(culprits[1], model.kernel)
  found.cause, found.share = rule.cause, model:saving(waste, relieved, rule.holds_barriers)
  found.evidence, found.advice = rule.tell(total_counts(culprits), culprits[1], model)
  if others[1] then
    found.evidence = ("%s; also %s"):format(found.evidence, name_others(others, found, model.kernel))
  end
  return found
end

---sinf and cosf have a slow path for huge angles, with an array and with doubles. They begin by this factor, 2 / pi.
local ANGLE_REDUCTION = "0.636619"

---@param model KernelModel
---@return Studied[] those in loops first, since they may run often; and none from a line with a slow path
local function likely_first(model)
  local in_loops, loop_start, has_slow_path = {}, math.huge, {}
  for i = #model.steps, 1, -1 do
    local step = model.steps[i]
    if step.opcode == "BRA" and step.target then loop_start = math.min(loop_start, step.target) end
    if step.text:find(ANGLE_REDUCTION, 1, true) then has_slow_path[step.place or 0] = true end
    if step.offset >= loop_start then table.insert(in_loops, step) end
  end
  return util.map(
    util.append(in_loops, model.steps),
    function(step) return not has_slow_path[step.place or 0] and step or nil end
  )
end

---@param rule CodeRule
---@param model KernelModel
---@return Found?
local function suspected(rule, model)
  local step = rule.suspect and util.find(likely_first(model), function(each) return rule.suspect(each, model) end)
  if not step then return nil end
  local evidence, advice = rule.suspect(step, model)
  return util.merged(findings.place(step, model.kernel), { cause = rule.cause, evidence = evidence, advice = advice })
end

---@param model KernelModel
---@return Found[] whatever they cost
function findings.of(model)
  local apply = model.has_counts and measured or suspected
  local list = util.map(CODE_RULES, function(rule) return apply(rule, model) end)
  for _, rule in ipairs(model.residency and LAUNCH_RULES or {}) do
    local share, evidence, advice = rule.find(model, model.residency)
    local found = { cause = rule.cause, share = share, evidence = evidence, advice = advice }
    list[#list + 1] = share and util.merged(model.kernel.site or {}, found)
  end
  return list
end

return findings
