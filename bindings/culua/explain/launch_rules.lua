-- The causes that lie in how a kernel is launched.
local units = require "culua.units"
local util = require "culua.util"

---@class LaunchRule
---@field cause string
---@field find fun(model: KernelModel, fit: Residency): number?, string?, string? share of the time, evidence, advice

-- A warp with one of these is ready, and more warps would only lengthen the queue.
local QUEUEING =
  { "not_selected", "math_pipe_throttle", "mio_throttle", "lg_throttle", "tex_throttle", "dispatch_stall" }
-- Larger blocks than this start no faster.
local AMPLE_BLOCK = 256

---A unit that one set of warps leaves idle, another may use. So its idle share falls as a power of their number.
---@param model KernelModel
---@param more number times as many warps
---@param floor number of the multiprocessors that have any work
---@return number the share of its time that would be left
local function with_more_warps(model, more, floor)
  local queueing = model:stalled(QUEUEING)
  return math.max(floor / (1 - (1 - floor) ^ more), queueing + (1 - queueing) / more)
end

---Where warps queue, a multiprocessor takes as long as all its blocks; where they wait, as long as each wave.
---@param model KernelModel
---@param fit Residency
---@return number share of the time, if all blocks are alike
local function lost_to_last_wave(model, fit)
  local function unfilled(rounds) return rounds > 1 and 1 - rounds / math.ceil(rounds) or 0 end
  local queueing = model:stalled(QUEUEING)
  return queueing * unfilled(fit.blocks / model.device.sms) + (1 - queueing) * unfilled(fit.waves)
end

---@param share number
---@return string
local function percent(share) return units.amount(share, "%") end

local ROOM_FOR_MORE = {
  registers = "ask for more blocks with __launch_bounds__(threads, blocks), or keep fewer values live",
  shared = "use less shared memory for each block, or more threads with the same",
  blocks = "use blocks of 128 to 512 threads",
  threads = "use blocks of 256 or 512 threads, which fill a multiprocessor",
}

---@type LaunchRule[]
return {
  {
    cause = "small_grid",
    find = function(model, fit)
      if fit.waves >= 1 then return nil end
      local sms, floor = model.device.sms, model:floor()
      local in_use = math.min(fit.blocks / sms, 1)
      local left = in_use * with_more_warps(model, in_use / fit.waves, math.min(floor / in_use, 1))
      return 1 - math.max(left, floor),
        ("%s for %d multiprocessors, which could hold %d at once"):format(
          util.plural(fit.blocks, "block"),
          sms,
          sms * fit.per_sm
        ),
        "launch more blocks, each with less work"
    end,
  },
  {
    cause = "occupancy",
    find = function(model, fit)
      if fit.waves < 1 or fit.possible >= 1 then return nil end
      -- Registers hold work in flight too, so a kernel that has to give up many loses as much as it gains.
      local more = 1 / fit.possible
      if fit.limit == "registers" then more = math.sqrt(more) end
      return 1 - with_more_warps(model, more, model:floor()),
        ("with %s, a multiprocessor holds %s, or %s of the threads that it could"):format(
          fit.reason,
          util.plural(fit.per_sm, "block"),
          percent(fit.possible)
        ),
        ROOM_FOR_MORE[fit.limit]
    end,
  },
  {
    cause = "occupancy",
    find = function(model, fit)
      if fit.threads >= AMPLE_BLOCK or fit.waves < 1 then return nil end
      local filled = fit.threads / (-(-fit.threads // 32) * 32)
      local function left(unit)
        if unit.key == "blocks" then return fit.threads / AMPLE_BLOCK end
        return unit.cycles and filled or 1
      end
      return model:floor() - model:floor(left),
        ("%s blocks have only %s each"):format(units.amount(fit.blocks), util.plural(fit.threads, "thread")),
        ROOM_FOR_MORE.blocks
    end,
  },
  {
    cause = "tail",
    find = function(model, fit)
      local sms, counters, most = model.device.sms, model.counters, 1 - model:floor()
      if fit.blocks < sms then return nil end
      local mean, longest = counters.mean_active_cycles, counters.most_active_cycles or 0
      local idle = mean and longest > 0 and 1 - mean / longest or 0
      local by_shape = lost_to_last_wave(model, fit)
      if idle > 1.5 * by_shape then
        return math.min(idle, most),
          ("multiprocessors are idle for %s of the time, while the slowest blocks finish"):format(percent(idle)),
          "give the blocks equal work, or start the longest first"
      end
      local wave = fit.waves > 1 and fit.per_sm * sms or sms
      return math.min(math.max(idle, by_shape), most),
        ("%d blocks run %d at a time, which leaves only %d for the last wave"):format(
          fit.blocks,
          wave,
          (fit.blocks - 1) % wave + 1
        ),
        ("launch a multiple of %d blocks, or many more and shorter ones"):format(wave)
    end,
  },
}
