-- The causes that lie in a kernel's code. Each says what share of each instruction's work is waste; the model prices
-- that.
local divergence = require "culua.explain.divergence"
local units = require "culua.units"
local util = require "culua.util"

---A rule tells of the worst step on the worst line. `seen` is summed over that line's like steps.
---@class CodeRule
---@field cause string
---@field falls_on string the keys of the units that the waste keeps busy
---@field waste fun(model: KernelModel): Waste, table<Studied, number>? and the guilt, if that differs
---@field tell fun(seen: Counts, step: Studied, model: KernelModel): string, string the evidence and the advice
---@field suspect? fun(step: Studied, model: KernelModel): string?, string? the same from the code alone
---@field holds_barriers? true warps that wait at a barrier are waiting for this too

local PIPES = "issue float integer double special"

---@param model KernelModel
---@param share fun(step: Studied): number?
---@return Waste
local function each(model, share)
  local waste = {}
  for _, step in ipairs(model.steps) do
    local own = share(step)
    waste[step] = own and own > 0 and own or nil
  end
  return waste
end

---@param amount number
---@param seen Counts
---@return string for each time that a warp executes it
local function per_warp(amount, seen) return ("%.3g"):format(amount / math.max(seen.executed, 1)) end

---@param step Studied
---@return string
local function access(step) return step.opcode:find "^ST" and "store" or "load" end

---@param step Studied
---@return boolean
local function converts_doubles(step)
  return step.opcode == "F2F" and step.text:find "F64" and step.text:find "F32" and true or false
end

---@param step Studied
---@return boolean
local function is_double(step)
  if step.kind == "special" then return step.text:find "F64" ~= nil end
  return step.kind == "double"
end

---A line that is largely doubles also spends its other instructions on them, on constants and exponents.
---@param model KernelModel
---@return Waste
local function doubles_among_floats(model)
  if not util.find(model.steps, converts_doubles) then return {} end
  local doubles, all = {}, {}
  for _, step in ipairs(model.steps) do
    local line, executed = step.place or 0, step.counts.executed
    all[line], doubles[line] = (all[line] or 0) + executed, (doubles[line] or 0) + (is_double(step) and executed or 0)
  end
  return each(model, function(step)
    if converts_doubles(step) then return 1 end
    if is_double(step) then return 1 - 0.5 * model.double_lanes / model.float_lanes end
    local is_arithmetic = step.counts.sectors + step.counts.wavefronts == 0 and step.kind ~= "barrier"
    return step.place and is_arithmetic and math.min(doubles[step.place] / math.max(all[step.place], 1), 0.5) or nil
  end)
end

---Spills lie at fixed distances from the stack pointer.
---@param step Studied
---@return boolean
local function is_indexed(step)
  return (step.kind == "local" or step.counts.local_sectors > 0) and not step.text:find "%[R1[%]+]"
end

---One line that indexes an array at run time keeps it out of registers for all the others.
---@param model KernelModel
---@return Waste
---@return table<Studied, number>? guilt
local function local_accesses(model)
  local waste = each(model, function(step) return step.counts.local_sectors > 0 and 1 or nil end)
  local indexing = each(model, function(step) return is_indexed(step) and step.counts.local_sectors or nil end)
  return waste, (model.kernel.spills or 0) == 0 and next(indexing) and indexing or nil
end

---@param step Studied
---@param model KernelModel
---@return string evidence
---@return string advice
local function tell_local(step, model)
  if is_indexed(step) or model.kernel.spills == 0 then
    return "an array that is indexed at run time is kept in local memory",
      "index it only by constants, by unrolling its loops; or put it in shared memory"
  end
  return ("values that do not fit in %d registers spill to local memory"):format(model.kernel.registers),
    "loosen __launch_bounds__ or use a smaller block, or keep fewer values live"
end

local FLOAT_ADVICE = "write literals as 0.5f, and call sqrtf, expf and the like"

---@type CodeRule[]
return {
  {
    cause = "uncoalesced",
    falls_on = "l1 l2 dram",
    holds_barriers = true,
    waste = function(model)
      return each(model, function(step)
        local counts = step.counts
        if step.kind ~= "global" or counts.sectors == 0 then return nil end
        return 1 - counts.ideal_sectors / counts.sectors
      end)
    end,
    tell = function(seen, step)
      local text = "a warp's %s touches %s sectors where %s would do"
      return text:format(access(step), per_warp(seen.sectors, seen), per_warp(seen.ideal_sectors, seen)),
        "give neighbouring threads neighbouring addresses, if need be by way of shared memory"
    end,
  },
  {
    cause = "bank_conflicts",
    falls_on = "l1",
    holds_barriers = true,
    waste = function(model)
      return each(model, function(step)
        local counts = step.counts
        return step.kind ~= "atomic" and counts.wavefronts > 0 and 1 - counts.ideal_wavefronts / counts.wavefronts
          or nil
      end)
    end,
    tell = function(seen, step)
      local text = "a warp's %s takes %s passes through shared memory where %s would do"
      return text:format(access(step), per_warp(seen.wavefronts, seen), per_warp(seen.ideal_wavefronts, seen)),
        "pad the array's rows by one element, or have neighbouring threads use neighbouring words"
    end,
  },
  {
    cause = "local_memory",
    falls_on = "l1 l2 dram issue",
    holds_barriers = true,
    waste = local_accesses,
    tell = function(_, step, model)
      local evidence, advice = tell_local(step, model)
      local bytes = units.amount(model.SECTOR * model:count "local_sectors", "B")
      return ("%s, through which the kernel moves %s"):format(evidence, bytes), advice
    end,
    suspect = function(step, model)
      if step.kind == "local" then return tell_local(step, model) end
    end,
  },
  {
    cause = "atomics",
    falls_on = "atomics l1 l2 " .. PIPES,
    holds_barriers = true,
    waste = function(model)
      local retries = divergence.retries(model.steps)
      local waste = each(model, function(step) return (step.kind == "atomic" or retries[step]) and 0.9 or nil end)
      return waste,
        each(
          model,
          function(step) return step.kind == "atomic" and step.share + 1e-12 * step.counts.executed or nil end
        )
    end,
    tell = function(seen, step, model)
      local count = units.amount(seen.enabled_lanes)
      if step.opcode ~= "ATOMS" then
        local rate = units.amount(seen.enabled_lanes / model.time, "/s")
        return ("%s atomic operations, at %s, queue in L2"):format(count, rate),
          "combine values within the warp, or in shared memory, and have one thread add the total"
      end
      local text = step.text:find ".CAS"
          and "it retries until it wins: %s attempts, with %s of a warp's threads in each"
        or "%s atomic operations take %s passes through shared memory for each warp"
      return text:format(count, per_warp(step.text:find ".CAS" and seen.enabled_lanes or seen.wavefronts, seen)),
        "combine values within the warp by shuffles first, or give each warp or lane a copy of its own"
    end,
  },
  {
    cause = "fp64",
    falls_on = PIPES,
    holds_barriers = true,
    waste = doubles_among_floats,
    tell = function(_, step, model)
      local function count(is_counted)
        return units.amount(
          model:sum(
            function(other) return other.place == step.place and is_counted(other) and other.counts.lanes or nil end
          )
        )
      end
      local text = "%s operations on doubles, of which %s convert to or from float"
      return text:format(count(is_double), count(converts_doubles)), FLOAT_ADVICE
    end,
    suspect = function(step)
      if converts_doubles(step) then return "this line converts between float and double", FLOAT_ADVICE end
    end,
  },
  {
    cause = "divergence",
    falls_on = "l1 " .. PIPES,
    waste = function(model) return divergence.trace(model.steps) end,
    tell = function(_, _, model)
      local text = "threads of a warp part here, and the kernel runs with %.1f of 32 lanes"
      return text:format(model:count "lanes" / model:count "executed"),
        "arrange the work so that the 32 threads of a warp take the same path, for as many steps"
    end,
  },
  {
    cause = "barrier",
    falls_on = "issue barriers",
    waste = function(model)
      -- Those who wait for a warp that waits for memory would soon be waiting for memory themselves.
      local working = math.max(1 - model:stalled { "barrier" }, 0.01)
      local share = 1 - model:stalled { "long_scoreboard", "lg_throttle" } / working
      return each(model, function(step) return step.kind == "barrier" and share or nil end)
    end,
    tell = function(_, step, model)
      local waiting = model:sum(
        function(other)
          return other.kind == "barrier" and (other == step or step.place and other.place == step.place) and other.share
            or nil
        end
      )
      return ("warps spend %s of their time waiting here for the rest of their block"):format(
        units.amount(waiting, "%")
      ),
        "give the warps equal work before it, do more between barriers, or use smaller blocks"
    end,
  },
}
