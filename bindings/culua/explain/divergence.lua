-- Which branch each idle lane is to be put down to. The code is taken in its own order, in which the compiler keeps
-- what a branch guards together.
local divergence = {}

-- Mean numbers of lanes within this ratio are the same.
local SAME = 0.95
-- The loop of an atomic operation that the hardware lacks is no longer than this.
local RETRY_LENGTH = 8

---@param step Studied
---@return number
function divergence.lanes(step) return step.counts.lanes / math.max(step.counts.executed, 1) end

---@param step Studied
---@return boolean
local function splits(step)
  if step.opcode ~= "EXIT" then return step.counts.splits > 0 end
  return step.counts.enabled_lanes > 0 and step.counts.enabled_lanes < step.counts.lanes
end

---@param list Studied[]
---@return table<Studied, Studied> for each instruction in a loop that retries a compare-and-swap, that atomic
function divergence.retries(list)
  local atomics = {}
  for last, branch in ipairs(list) do
    local first, atomic = last, nil
    while
      branch.target
      and list[first - 1]
      and list[first - 1].offset >= branch.target
      and last - first < RETRY_LENGTH
    do
      first = first - 1
      atomic = list[first].kind == "atomic" and list[first].text:find ".CAS" and list[first] or atomic
    end
    for i = first, atomic and list[first].offset == branch.target and last or 0 do
      atomics[list[i]] = atomic
    end
  end
  return atomics
end

---Lanes that no branch before it has parted have left a loop, at a branch that runs with as many as it does.
---@param step Studied
---@param lanes number
---@param branches Studied[]
---@return Studied?
local function loop_exit(step, lanes, branches)
  local best, least = nil, math.huge
  for _, branch in ipairs(branches) do
    local unlike = math.abs(math.log(divergence.lanes(branch) / lanes))
    local distance = math.log(1 + math.abs(branch.index - step.index))
    local score = 10 * unlike + distance - math.log(1 + branch.counts.splits) / 4
    if not best or score < least then
      best, least = branch, score
    end
  end
  return best
end

---@param list Studied[]
---@return table<Studied, number> idle the share of each instruction's lanes
---@return table<Studied, number> instructions that each branch wastes
function divergence.trace(list)
  local retries, branches, open, idle, wasted = divergence.retries(list), {}, {}, {}, {}
  for _, step in ipairs(list) do
    branches[#branches + 1] = splits(step) and not retries[step] and step or nil
  end
  local full = list[1] and divergence.lanes(list[1])
  for _, step in ipairs(branches[1] and full > 0 and list or {}) do
    local lanes = divergence.lanes(step)
    while open[1] and lanes >= SAME * divergence.lanes(open[#open]) do
      table.remove(open)
    end
    local function charge(branch, from, to)
      wasted[branch] = (wasted[branch] or 0) + step.counts.executed * (from - to) / full
    end
    -- One with no lanes was sampled in one run, and not reached in the run that counted.
    if lanes > 0 and lanes < SAME * full and not retries[step] then
      idle[step] = 1 - lanes / full
      for depth = #open, 1, -1 do
        charge(open[depth], divergence.lanes(open[depth]), lanes)
        lanes = divergence.lanes(open[depth])
      end
      if lanes < SAME * full then charge(loop_exit(step, lanes, branches), full, lanes) end
    end
    open[#open + 1] = splits(step) and not retries[step] and step or nil
  end
  return idle, wasted
end

return divergence
