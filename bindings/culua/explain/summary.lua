-- What an explanation tells of one kernel: its use of the card, and its lines.
local findings = require "culua.explain.findings"
local units = require "culua.units"
local util = require "culua.util"

local summary = {}

local WARP = 32
-- A unit bounds a kernel from this share of what good code reaches. Below that, warps are mostly waiting.
local BOUNDING = 0.6
-- Instructions without lines are listed from this share of their kernel's time.
local WORTH_LISTING = 0.005

---@param step Studied
---@return number? that one warp's instruction does
local function operations_of(step)
  if step.kind ~= "tensor" then
    local each = (step.opcode:find "FMA" and 2 or 1) * (step.opcode:find "^H" and 2 or 1)
    return each * step.counts.enabled_lanes
  end
  local m, n, k = step.text:match "%.(%d+)x(%d+)x(%d+)"
  if not m then
    m, n, k = step.text:match "MMA%.(1?[68])(8)(%d+)"
  end
  local warps = step.opcode:find "GMMA" and 4 or 1
  return m and 2 * m * n * k * step.counts.enabled_lanes / WARP / warps
end

---@param model KernelModel
---@param kernel gpu.ExplainedKernel
local function add_arithmetic(model, kernel)
  local busiest, per_cycle = nil, { float = 2 * model.float_lanes, double = 2 * model.double_lanes }
  for _, pipe in ipairs { "float", "double", "tensor" } do
    if (model.uses[pipe] or 0) > (model.uses[busiest] or 0) then busiest = pipe end
  end
  local operations = model:sum(function(step) return step.kind == busiest and operations_of(step) or nil end)
  local rate = model.device.sms * model.clock
  if operations == 0 then
    kernel.pipe, kernel.operations, kernel.peak_operations = "issue", model:count "lanes", 4 * WARP * rate
    return
  end
  kernel.pipe, kernel.operations = busiest, operations
  kernel.peak_operations = per_cycle[busiest] and per_cycle[busiest] * rate
    or operations / model.time / model.uses.tensor
end

---@param model KernelModel
---@param kernel gpu.ExplainedKernel
local function add_counts(model, kernel)
  kernel.instructions, kernel.lanes = model:count "executed", model:count "lanes" / model:count "executed"
  for _, key in ipairs { "sectors", "local_sectors", "wavefronts" } do
    kernel[key] = model:count(key)
  end
  add_arithmetic(model, kernel)
end

---@param model KernelModel
---@param kernel gpu.ExplainedKernel
local function add_uses(model, kernel)
  local amounts = { dram = kernel.dram_bytes and units.amount(kernel.dram_bytes, "B") or "if its buffers move once" }
  if kernel.pipe and kernel.pipe ~= "issue" then
    amounts[kernel.pipe] = units.amount(kernel.operations / model.time, "FLOP/s")
  end
  local is_shared = model:count "wavefronts" > (model:count "sectors" + model:count "local_sectors") / 4
  for _, unit in ipairs(model:busiest_units()) do
    local use, bound, name = model.uses[unit.key], unit.bound, unit.name
    if unit.key == "l1" and is_shared then
      bound, name = "shared", "shared memory"
    end
    local is_bounding = model:pressure(unit) >= BOUNDING
    if is_bounding or not unit.is_minor and (use >= 0.005 or unit.key == "dram") then
      table.insert(kernel.uses, { unit = name, share = use, amount = amounts[unit.key] })
    end
    kernel.bound = kernel.bound or is_bounding and bound or nil
  end
end

---@param model KernelModel
---@return gpu.ExplainedKernel
function summary.kernel(model)
  local recorded, counters = model.kernel, model.counters
  local kernel = { name = recorded.name, launches = recorded.launches, uses = {} }
  for _, key in ipairs { "grid", "block", "registers", "shared" } do
    kernel[key] = recorded[key]
  end
  kernel.dram_bytes, kernel.l2_bytes = counters.dram_bytes, counters.l2_sectors and model.SECTOR * counters.l2_sectors
  if (counters.mean_active_cycles or 0) > 0 and counters.warp_cycles then
    kernel.occupancy = counters.warp_cycles / counters.mean_active_cycles * WARP / model.device.threads_per_sm
  end
  if model.has_counts then add_counts(model, kernel) end
  add_uses(model, kernel)
  if not kernel.bound and counters.cycles then kernel.bound = "latency" end
  if model.clock and model:launch_share() >= 0.5 then kernel.bound = "launch" end
  return kernel
end

---@param a gpu.ExplainedLine|{ index: integer }
---@param b gpu.ExplainedLine|{ index: integer }
---@return boolean
local function in_source_order(a, b)
  if a.file ~= b.file then return (a.file or "") < (b.file or "") end
  return (a.line or a.index) < (b.line or b.index)
end

---@param line gpu.ExplainedLine
---@param step Studied
---@param share number of the work's time that its kernel has
local function add_step(line, step, share)
  line.instructions, line.lanes = line.instructions + step.counts.executed, line.lanes + step.counts.lanes
  line.share = line.share + share * step.share
  for reason, part in pairs(step.blame) do
    line.stalls[reason] = (line.stalls[reason] or 0) + share * part
  end
end

---@param model KernelModel
---@param share number of the work's time that it has
---@return gpu.ExplainedLine[]
function summary.lines(model, share)
  local lines, by_line, has_samples = {}, {}, util.find(model.steps, function(step) return step.share > 0 end)
  for _, step in ipairs((has_samples or model.has_counts) and model.steps or {}) do
    local key = findings.line_of(step)
    if not by_line[key] and (step.place or step.share >= WORTH_LISTING) then
      local empty =
        { kernel = model.kernel.name, index = step.index, share = 0, stalls = {}, instructions = 0, lanes = 0 }
      by_line[key] = util.merged(findings.place(step, model.kernel), empty)
      lines[#lines + 1] = by_line[key]
    end
    if by_line[key] then add_step(by_line[key], step, share) end
  end
  table.sort(lines, in_source_order)
  for _, line in ipairs(lines) do
    line.lanes = line.instructions > 0 and line.lanes / line.instructions or nil
    line.index, line.share, line.instructions =
      nil, has_samples and line.share, model.has_counts and line.instructions or nil
  end
  return lines
end

return summary
