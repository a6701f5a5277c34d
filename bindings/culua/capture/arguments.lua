-- A captured launch's arguments, as a kernel takes them from a script.
local core = require "culua.core"
local memory = require "culua.capture.memory"
local types = require "culua.capture.types"
local util = require "culua.util"

local arguments = {}

local NULL = ("\0"):rep(8)

---@param argument SavedArgument
---@return integer? address if it has the size of one
local function as_address(argument) return #argument.bytes == 8 and string.unpack("<i8", argument.bytes) or nil end

---@param argument SavedArgument
---@return boolean
local function is_known(argument) return types.layout(argument.spelling) == #argument.bytes end

---One that a binary takes, whatever its symbol leaves unknown.
---@param saved SavedLaunch
---@return string
function arguments.signature(saved)
  local spellings = util.map(saved.arguments, function(argument)
    if is_known(argument) then return argument.spelling end
    return as_address(argument) and "void *" or ("unsigned char[%d]"):format(#argument.bytes)
  end)
  return table.concat(spellings, ", ")
end

---Takes over the types of the script's own signature.
---@param saved SavedArgument[]
---@param declared { type: string }[] which may leave out scratch pointers
function arguments.declare(saved, declared)
  for number = #saved, #declared + 1, -1 do
    if saved[number].bytes ~= NULL then
      util.raise("the signature leaves out argument %d, which is not null", number)
    end
    saved[number] = nil
  end
  for number, parameter in ipairs(declared) do
    local says_more = not types.is_pointer(parameter.type)
      or types.pointee(parameter.type)
      or not saved[number].spelling
    if says_more then saved[number].spelling = parameter.type end
  end
end

---@param argument SavedArgument
---@param range CapturedRange
---@param starts table<integer, Stretch> by address
---@return gpu.Buffer
local function buffer_for(argument, range, starts)
  local address = as_address(argument) --[[@as integer]]
  local stretch = starts[address] or { range = range, offset = address - range.address, bytes = 0 }
  return memory.view(stretch, types.pointee(argument.spelling)) or assert((memory.view(stretch, "unsigned char")))
end

---@param argument SavedArgument
---@return gpu.Value? nothing for what a script could not pass back unchanged
local function plain_value(argument)
  if types.is_pointer(argument.spelling) then return argument.bytes == NULL and core.null or nil end
  if not is_known(argument) then return nil end
  local value = core.decode_value(argument.spelling --[[@as string]], argument.bytes)
  local is_beyond_lua = argument.spelling:find "unsigned" and math.type(value) == "integer" and value < 0
  if is_beyond_lua then return nil end
  return value
end

---@param saved SavedArgument[]
---@param ranges CapturedRange[]
---@param stretches Stretch[]
---@return gpu.Value[] shown to the script
---@return gpu.Value[] exact bit for bit, but for the addresses of variables
function arguments.values(saved, ranges, stretches)
  local starts, shown, exact = {}, {}, {}
  for _, stretch in ipairs(stretches) do
    starts[stretch.range.address + stretch.offset] = stretch
  end
  local placed = util.find(ranges, function(range) return not range.symbol end)
  for number, argument in ipairs(saved) do
    local opaque = core.opaque(argument.bytes, placed and placed.now)
    local range = memory.range_at(ranges, as_address(argument) or -1)
    local takes_buffer = types.is_pointer(argument.spelling) or not is_known(argument)
    local buffer = range and takes_buffer and buffer_for(argument, range, starts) or nil
    exact[number] = range and range.symbol and buffer or opaque
    if range then
      local is_struct = argument.spelling and not types.is_pointer(argument.spelling)
      shown[number] = is_struct and exact[number] or buffer
    else
      shown[number] = plain_value(argument)
      if shown[number] == nil then shown[number] = opaque end
    end
  end
  return shown, exact
end

return arguments
