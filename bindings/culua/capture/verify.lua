-- Replays a capture that has just been loaded, and refuses it unless it does what the program's launch did.
local core = require "culua.core"
local memory = require "culua.capture.memory"
local outcome = require "culua.capture.outcome"
local util = require "culua.util"

local verify = {}

local MOST_REPLAYS, MOST_LISTED, HASHED_BYTES = 6, 3, 64 << 20

---@param reason string
---@param ... Scalar
local function refuse(reason, ...) core.raise(reason:format(...), "mismatch") end

---A wrong handle need not fault, and no comparison of memory sees a surface.
---@param capture Capture
function verify.descriptors(capture)
  local saved = capture.saved
  if not saved.lacks_surfaces and not saved.lacks_textures then return end
  local listings = require("culua.compile.sass").of(capture.module.build, saved.cubin)
  local code = listings[saved.symbol]
  if code:find "%sCALL%.ABS" then
    code = table.concat(util.map(util.sorted_keys(listings), function(name) return listings[name] end))
  end
  local function uses(...)
    return util.find({ ... }, function(name) return code:find("%s" .. name .. "[%s.]") end)
  end
  if saved.lacks_surfaces and uses("SULD", "SUST", "SUATOM", "SURED", "SUQUERY") then
    refuse "it uses a surface, which a capture cannot hold"
  end
  if saved.lacks_textures and uses("TEX", "TLD", "TLD4", "TXD", "TXQ", "TMML") then
    refuse "it uses textures, and the program has one that a capture cannot hold: mipmapped, compressed or with a view"
  end
end

---@param capture Capture
---@return string
local function likely_cause(capture)
  if capture.kernel.entry.uses_heap then
    return "Its module calls malloc or launches kernels on the device, and a capture holds neither's memory"
  end
  local here, there = core.properties().name, capture.saved.device
  if here ~= there then return ("It was captured on %s, and this is %s"):format(there, here) end
  return "It depends on something that a capture cannot hold, such as the host's ordinary memory, the heap of \z
    malloc on the device, or a pointer that is stored in disguise"
end

---@param capture Capture
local function replay(capture)
  core.mute_kernels(true)
  local ok, problem, kind = core.attempt(function()
    capture:run()
    core.sync()
  end)
  core.mute_kernels(false)
  if ok then return end
  if kind ~= "fault" and kind ~= "timeout" then core.rethrow(problem, kind) end
  local cause = util.without_place(problem):match "CUDA_ERROR_[%u_]+"
  refuse(
    "its replay %s. %s",
    kind == "fault" and ("faults (%s)"):format(cause or "a crash") or "does not end",
    likely_cause(capture)
  )
end

---Tells one wrong result from another, wherever they differ.
---@param capture Capture
---@return string
local function fingerprint(capture)
  local marks = {}
  for _, stretch in ipairs(capture.stretches) do
    for at = 0, memory.count_changes(stretch) > 0 and stretch.bytes - 1 or -1, HASHED_BYTES do
      local part = stretch.range.now:slice(stretch.offset + at + 1, math.min(stretch.bytes - at, HASHED_BYTES))
      marks[#marks + 1] = core.digest(part:bytes())
    end
  end
  return table.concat(marks)
end

---@param capture Capture
---@return boolean whether its replays differ among themselves
local function varies(capture)
  local first = fingerprint(capture)
  for _ = 2, MOST_REPLAYS do
    capture:reset()
    replay(capture)
    if fingerprint(capture) ~= first then return true end
  end
  return false
end

---Leaves memory as a replay does.
---@param capture Capture
---@return string? difference from the program's result, if the kernel itself accounts for it
function verify.replay(capture)
  replay(capture)
  local deviations = outcome.deviations(capture.stretches)
  if #deviations == 0 then return nil end
  local texts = util.map(util.first(deviations, MOST_LISTED), function(deviation) return deviation.text end)
  local where = table.concat(texts, "; ") .. (#deviations > MOST_LISTED and "; and more" or "")
  if not util.find(deviations, function(deviation) return not deviation.is_slight end) then
    return ("a replay differs from the program's launch as rounding does: %s"):format(where)
  end
  if capture.kernel.entry.uses_heap or not varies(capture) then
    refuse("its replay differs from the program's launch: %s. %s", where, likely_cause(capture))
  end
  return ("its result changes from run to run, and a replay differs from the program's launch: %s"):format(where)
end

return verify
