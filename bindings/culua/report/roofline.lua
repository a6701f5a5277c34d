-- The roofline of an explanation: each kernel's rate of operations, under the limits that DRAM and its pipe set.
local Canvas = require "culua.report.canvas"
local units = require "culua.units"
local util = require "culua.util"

local MOST_KERNELS, LONGEST_NAME = 6, 28
-- How far the roofs reach beyond the marks and the ridge.
local REACH = 16

---@param value? number
---@return boolean
local function has_logarithm(value) return value ~= nil and value > 1e-12 and value < 1e24 end

---@param kernel gpu.ExplainedKernel
---@return Line?
local function mark_of(kernel)
  for _, key in ipairs { "operations", "dram_bytes", "time", "peak_operations" } do
    if not has_logarithm(kernel[key]) then return nil end
  end
  local mark = { x = kernel.operations / kernel.dram_bytes, y = kernel.operations / kernel.time }
  return { name = Canvas.shorten(kernel.name, LONGEST_NAME), marks = { mark }, at = {}, is_unjoined = true }
end

---@param e gpu.Explanation
---@return Figure?
return function(e)
  local kernels = util.first(util.map(e.kernels, function(kernel) return mark_of(kernel) and kernel end), MOST_KERNELS)
  local bandwidth = e.peak_bandwidth
  if #kernels == 0 or not bandwidth or not has_logarithm(bandwidth) then return nil end
  local lines, peaks, least, most = util.map(kernels, mark_of), {}, math.huge, 0
  for i, kernel in ipairs(kernels) do
    local ridge, x = kernel.peak_operations / bandwidth, lines[i].marks[1].x
    peaks[kernel.pipe or ""] = math.max(peaks[kernel.pipe or ""] or 0, kernel.peak_operations)
    least, most = math.min(least, x / 2, ridge / REACH), math.max(most, x * 2, ridge * REACH)
  end
  for _, pipe in ipairs(util.sorted_keys(peaks)) do
    local peak = peaks[pipe]
    local marks = { { x = least, y = least * bandwidth }, { x = peak / bandwidth, y = peak }, { x = most, y = peak } }
    lines[#lines + 1] = { name = "DRAM and " .. pipe, marks = marks, at = {}, is_unmarked = true }
  end
  return {
    kind = "lines",
    x = { key = "intensity", title = "operations per byte of DRAM", log = true },
    y = { key = "rate", title = "operations", scale = units.prefixed "OP/s", log = true },
    legend = "kernels and limits",
    lines = lines,
    notes = {},
    source = {},
  }
end
