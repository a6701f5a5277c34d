-- Two explanations: what differs, and which difference accounts for the time.
local units = require "culua.units"
local util = require "culua.util"

-- Amounts within this ratio are alike, and so are times within the next.
local ALIKE, SAME_TIME = 1.1, 1.03
-- A difference accounts for the time if it is worth this share of the gap.
local ACCOUNTS = 0.4

-- Each is summed over the kernels, or if it `is_mean` averaged over their time.
local AMOUNTS = {
  { key = "launches", what = "operations" },
  { key = "dram_bytes", what = "DRAM traffic", unit = "B" },
  { key = "l2_bytes", what = "L2 traffic", unit = "B" },
  { key = "instructions", what = "instructions" },
  { key = "sectors", what = "global sectors" },
  { key = "local_sectors", what = "local sectors" },
  { key = "wavefronts", what = "shared wavefronts" },
  { key = "lanes", what = "lanes at work", is_mean = true },
  { key = "occupancy", what = "occupancy", unit = "%", is_mean = true },
  { key = "registers", what = "registers", is_mean = true },
}

---@param e gpu.Explanation
---@param amount { key: string, is_mean?: boolean }
---@return number?
local function total(e, amount)
  local sum, weights = nil, 0
  for _, kernel in ipairs(e.kernels) do
    local value, weight = kernel[amount.key], amount.is_mean and kernel.share or 1
    if value then
      sum, weights = (sum or 0) + value * weight, weights + weight
    end
  end
  return sum and amount.is_mean and sum / weights or sum
end

---@param first gpu.Explanation
---@param second gpu.Explanation
---@return gpu.Difference[]
local function differences(first, second)
  return util.map(AMOUNTS, function(amount)
    local ours, theirs = total(first, amount), total(second, amount)
    if not ours or not theirs or math.max(ours, theirs) <= ALIKE * math.min(ours, theirs) then return nil end
    return { what = amount.what, unit = amount.unit, first = ours, second = theirs }
  end)
end

---@param e gpu.Explanation
---@return table<string, number> seconds by cause
local function costs(e)
  local sums = {}
  for _, finding in ipairs(e.findings) do
    sums[finding.cause] = (sums[finding.cause] or 0) + (finding.cost or 0)
  end
  return sums
end

---@param e gpu.Explanation
---@return table<string, number> seconds for which each unit is busy
local function busy_times(e)
  local sums = {}
  for _, kernel in ipairs(e.kernels) do
    for _, use in ipairs(kernel.uses) do
      sums[use.unit] = (sums[use.unit] or 0) + use.share * (kernel.time or 0)
    end
  end
  return sums
end

---@param more table<string, number>
---@param less table<string, number>
---@return string? key whose value exceeds its counterpart by most
---@return number by how much
local function widest_gap(more, less)
  local best, widest = nil, 0
  for _, key in ipairs(util.sorted_keys(more)) do
    if more[key] - (less[key] or 0) > widest then
      best, widest = key, more[key] - (less[key] or 0)
    end
  end
  return best, widest
end

---@param slow gpu.Explanation
---@param fast gpu.Explanation
---@return string reason
---@return gpu.Finding? decisive
local function account(slow, fast)
  local gap = slow.time - fast.time
  local cause, cost = widest_gap(costs(slow), costs(fast))
  if cost >= ACCOUNTS * gap then
    return "This accounts for it:", util.find(slow.findings, function(finding) return finding.cause == cause end)
  end
  local unit, longer = widest_gap(busy_times(slow), busy_times(fast))
  if longer < ACCOUNTS * gap then return "No one difference that was seen accounts for it." end
  return ("It has more work for %s, which is busy for %s longer."):format(unit, units.duration(longer))
end

---@param first gpu.Explanation
---@param second gpu.Explanation
---@return gpu.Explanation first with the comparison added
return function(first, second)
  first.other, first.differences = second, differences(first, second)
  local slow, fast = first, second
  if second.time > first.time then
    slow, fast = second, first
  end
  if slow.time <= SAME_TIME * fast.time then
    first.verdict = "They take about the same time."
    return first
  end
  local reason, decisive = account(slow, fast)
  local slower, gap = slow == first and "first" or "second", units.duration(slow.time - fast.time)
  first.verdict = ("The %s takes %.2f times as long, or %s more. %s"):format(slower, slow.time / fast.time, gap, reason)
  first.decisive = decisive
  return first
end
