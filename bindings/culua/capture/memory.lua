-- A capture's memory, cut into stretches at the addresses that its arguments hold.
local core = require "culua.core"
local types = require "culua.capture.types"
local util = require "culua.util"

---@class CapturedRange: SavedRange
---@field now gpu.Buffer of bytes
---@field expected gpu.Buffer what the program's launch left

---@class Pointing an address among the arguments
---@field address integer
---@field argument integer
---@field byte? integer its place in a struct
---@field element? string

---@class Stretch from one such address to the next, or to the end of its range
---@field range CapturedRange
---@field offset integer
---@field bytes integer
---@field pointing? Pointing

local memory = {}

---@param ranges CapturedRange[]
---@param address integer
---@return CapturedRange? range that holds it, or else ends there
function memory.range_at(ranges, address)
  local low, high = 0, #ranges
  while low < high do
    local middle = (low + high + 1) // 2
    if ranges[middle].address <= address then
      low = middle
    else
      high = middle - 1
    end
  end
  local range = ranges[low]
  return range and address <= range.address + range.bytes and range or nil
end

---@param ranges CapturedRange[]
---@param arguments SavedArgument[]
---@return table<CapturedRange, Pointing[]> in order of address, and those that tell a type last among equals
local function find_pointings(ranges, arguments)
  local found = util.memoized(function() return {} end)
  for number, argument in ipairs(arguments) do
    local is_struct = #argument.bytes > 8
    for byte = 0, #argument.bytes - 8, 8 do
      local address = string.unpack("<i8", argument.bytes, byte + 1)
      local range = memory.range_at(ranges, address)
      if range then
        local element = types.pointee(argument.spelling)
        table.insert(
          found[range],
          { address = address, argument = number, byte = is_struct and byte or nil, element = element }
        )
      end
    end
  end
  for _, list in pairs(found) do
    table.sort(list, function(a, b)
      if a.address ~= b.address then return a.address < b.address end
      if (a.element == nil) ~= (b.element == nil) then return a.element == nil end
      return a.argument > b.argument
    end)
  end
  return found
end

---@param ranges CapturedRange[]
---@param arguments SavedArgument[]
---@return Stretch[] that cover all ranges, none of them empty
function memory.stretches(ranges, arguments)
  local pointings, stretches = find_pointings(ranges, arguments), {}
  for _, range in ipairs(ranges) do
    local list = pointings[range]
    for i = 0, #list do
      local offset = list[i] and list[i].address - range.address or 0
      local past = list[i + 1] and list[i + 1].address - range.address or range.bytes
      stretches[#stretches + 1] = past > offset
          and { range = range, offset = offset, bytes = past - offset, pointing = list[i] }
        or nil
    end
  end
  return stretches
end

---@param stretch Stretch
---@param element? string
---@return gpu.Buffer? now of the whole elements that it holds; none if they would not be aligned
---@return gpu.Buffer expected
function memory.view(stretch, element)
  local size, range = types.layout(element), stretch.range
  local function part_of(whole) return whole:slice(stretch.offset + 1, stretch.bytes // size * size):view(element) end
  local ok, now = util.attempt(function() return size and part_of(range.now) end)
  if not ok or not now then return nil, range.expected end
  return now, part_of(range.expected)
end

---@param stretch Stretch
---@param from integer
---@return Stretch the rest of it
function memory.after(stretch, from)
  return util.merged(stretch, { offset = stretch.offset + from, bytes = stretch.bytes - from })
end

---@param stretch Stretch
---@return integer count of words, or bytes, that are not what the program's launch left
function memory.count_changes(stretch)
  local now, expected = memory.view(stretch, "unsigned int")
  local words = now and #now or 0
  local count = words > 0 and core.differences(now --[[@as gpu.Buffer]], expected) or 0
  if 4 * words == stretch.bytes then return count end
  now, expected = memory.view(memory.after(stretch, 4 * words), "unsigned char")
  return count + core.differences(now --[[@as gpu.Buffer]], expected)
end

---@param stretch Stretch
---@return string
function memory.name(stretch)
  local pointing, range = stretch.pointing, stretch.range
  if not pointing then
    return range.symbol and "the variable " .. range.symbol or ("the memory at 0x%x"):format(range.address)
  end
  if not pointing.byte then return ("argument %d"):format(pointing.argument) end
  return ("what argument %d points to from its byte %d"):format(pointing.argument, pointing.byte)
end

return memory
