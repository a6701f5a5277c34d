-- How many of a launch's blocks a multiprocessor can hold at once, and what limits that.
local units = require "culua.units"

local WARP, SCHEDULERS, REGISTER_UNIT, SHARED_UNIT = 32, 4, 256, 128

---@class Residency
---@field blocks integer in the grid
---@field threads integer in a block
---@field per_sm integer blocks that fit
---@field limit "registers"|"shared"|"blocks"|"threads"
---@field reason string that limit, in words
---@field possible number the share of a multiprocessor's threads that those blocks have
---@field waves number

---@param value integer
---@param unit integer
---@return integer
local function round_up(value, unit) return -(-value // unit) * unit end

---@param kernel Recorded
---@param device gpu.Device
---@param sm Multiprocessor
---@return Residency
return function(kernel, device, sm)
  local grid, block = kernel.grid, kernel.block
  local blocks, threads = grid[1] * grid[2] * grid[3], block[1] * block[2] * block[3]
  local warps = round_up(threads, WARP) // WARP
  local warp_registers = round_up(math.max(kernel.registers, 1) * WARP, REGISTER_UNIT)
  local block_shared = math.max(round_up(kernel.shared + sm.reserved_shared, SHARED_UNIT), 1)
  local limits = {
    { "threads", device.threads_per_sm // WARP // warps, ("blocks of %d threads"):format(threads) },
    { "blocks", sm.blocks, ("blocks of only %d threads"):format(threads) },
    {
      "registers",
      sm.registers // SCHEDULERS // warp_registers * SCHEDULERS // warps,
      ("%d registers for each thread"):format(kernel.registers),
    },
    { "shared", sm.shared // block_shared, units.amount(kernel.shared, "B") .. " of shared memory for each block" },
  }
  local tightest = limits[1]
  for _, limit in ipairs(limits) do
    if limit[2] < tightest[2] then tightest = limit end
  end
  local per_sm = math.max(tightest[2], 1)
  return {
    blocks = blocks,
    threads = threads,
    per_sm = per_sm,
    limit = tightest[1],
    reason = tightest[3],
    possible = per_sm * threads / device.threads_per_sm,
    waves = blocks / (per_sm * device.sms),
  }
end
