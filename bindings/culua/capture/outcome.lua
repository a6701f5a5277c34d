-- Compares a capture's memory with what the program's launch left.
local core = require "culua.core"
local memory = require "culua.capture.memory"
local types = require "culua.capture.types"
local util = require "culua.util"

local outcome = {}

---@param stretch Stretch
---@param otherwise? string
---@return string? element a type of numbers
local function element_of(stretch, otherwise)
  local element = stretch.pointing and stretch.pointing.element
  return select(2, types.layout(element)) and element or otherwise
end

---@param stretch Stretch
---@param element string
---@param tolerances gpu.CaptureTolerances
---@param advice string
---@return gpu.Errors
local function expect_stretch(stretch, element, tolerances, advice)
  local now, expected = memory.view(stretch, element)
  if not now then return expect_stretch(stretch, "unsigned char", {}, advice) end
  local ok, errors, kind = util.attempt(function() return select(2, core.expect_alike(now, expected, tolerances)) end)
  if not ok and kind ~= "mismatch" then core.rethrow(errors, kind) end
  if not ok then
    core.raise(("%s, as %s: %s%s"):format(memory.name(stretch), now.type, util.without_place(errors), advice), kind)
  end
  local rest = memory.after(stretch, #now * core.layout(element))
  if rest.bytes > 0 then expect_stretch(rest, "unsigned char", {}, "") end
  return errors
end

local NEEDS_TYPE = ". The kernel's name does not tell this memory's type; give it, as in c:expect { type = \"half\" }"

---@param stretches Stretch[]
---@param options gpu.CaptureTolerances
---@return gpu.Errors
function outcome.expect(stretches, options)
  local greatest = { max_abs = 0.0, max_rel = 0.0 }
  for _, stretch in ipairs(stretches) do
    if memory.count_changes(stretch) > 0 then
      local element = element_of(stretch, options.type)
      local errors = element and expect_stretch(stretch, element, { rtol = options.rtol, atol = options.atol }, "")
        or expect_stretch(stretch, "unsigned char", {}, NEEDS_TYPE)
      if errors.max_abs > greatest.max_abs then
        greatest.max_abs, greatest.at = errors.max_abs, errors.at
      end
      greatest.max_rel = math.max(greatest.max_rel, errors.max_rel)
    end
  end
  return greatest
end

---@class Deviation of one stretch
---@field text string
---@field is_slight boolean as from adding floats in another order
---@field is_mostly_slight? boolean as when some such sums are near zero

local SLIGHT = 1e-2
local GUESSES = { "float", "half", "double" }

---@param stretch Stretch
---@param element string
---@param described string
---@return Deviation? nothing if it cannot be read so, or its numbers are then equal
local function deviation_as(stretch, element, described)
  local now, expected = memory.view(stretch, element)
  if not now or #now == 0 then return nil end
  local count, errors = core.differences(now, expected)
  if count == 0 then return nil end
  local beyond = types.is_real(element) and core.differences(now, expected, { rtol = SLIGHT }) or count
  local values, where = util.plural(count, "value"), memory.name(stretch)
  return {
    text = ("%s of %s in %s, by up to %.3g (%.3g of the value)"):format(
      values,
      described .. tostring(now.type),
      where,
      errors.max_abs,
      errors.max_rel
    ),
    is_slight = beyond == 0,
    is_mostly_slight = 10 * beyond <= count,
  }
end

---@param stretch Stretch
---@param changes integer
---@return Deviation
local function deviation_of(stretch, changes)
  local known = element_of(stretch)
  local deviation = known and deviation_as(stretch, known, "")
  if deviation then return deviation end
  for _, guess in ipairs(known and {} or GUESSES) do
    deviation = deviation_as(stretch, guess, "what seems to be ")
    if deviation and deviation.is_mostly_slight then return deviation end
  end
  return { text = ("%s in %s"):format(util.plural(changes, "word"), memory.name(stretch)), is_slight = false }
end

---@param stretches Stretch[]
---@return Deviation[] empty if every bit is the same
function outcome.deviations(stretches)
  return util.map(stretches, function(stretch)
    local changes = memory.count_changes(stretch)
    return changes > 0 and deviation_of(stretch, changes) or nil
  end)
end

return outcome
