-- A buffer as file formats see it: numbers in a shape, of which a vector's components are the last dimension.
local core = require "culua.core"
local util = require "culua.util"

local array = {}

local PIECE_BYTES = 256 << 20

---@class Array
---@field buffer gpu.Buffer
---@field element string a number type, or with `complex` a pair
---@field sizes integer[]

---@alias Codes table<string, string> a format's names for types, to culua's

-- Formats have one name for each layout.
local SAME_AS = { char = core.plain_char, long = "long long", ["unsigned long"] = "unsigned long long" }
local COMPLEX = { float = "float2", double = "double2" }

---@param buffer gpu.Buffer
---@param shape? integer[]
---@return integer[]
local function sizes_of(buffer, shape)
  if shape == nil then return buffer.shape end
  util.check_type(shape, "shape", "table")
  if next(shape) == nil and #buffer == 1 then return {} end
  return buffer:reshape(shape).shape
end

---@param buffer gpu.Buffer
---@param what string
---@param options gpu.SaveOptions
---@return Array
function array.of(buffer, what, options)
  local size, scalar, scalar_size = core.layout(buffer.type)
  if not scalar then
    return util.raise('%s needs numbers or vectors, not %s; use b:view("uint8_t")', what, tostring(buffer.type))
  end
  local sizes, lanes = sizes_of(buffer, options.shape), size // scalar_size
  if options.complex ~= nil then util.check_type(options.complex, "complex", "boolean") end
  if options.complex then
    if lanes ~= 2 or not COMPLEX[scalar] then
      util.raise("complex needs a buffer of float2 or double2, not %s", tostring(buffer.type))
    end
    return { buffer = buffer, element = COMPLEX[scalar], sizes = sizes }
  end
  if lanes > 1 then sizes[#sizes + 1] = lanes end
  return { buffer = buffer, element = SAME_AS[scalar] or scalar, sizes = sizes }
end

---@param saved Array
---@param codes Codes
---@return string?
function array.code(saved, codes)
  return util.find(util.sorted_keys(codes), function(code) return codes[code] == saved.element end)
end

---@param saved Array
---@return string
function array.describe(saved) return ("{ %s }"):format(table.concat(saved.sizes, ", ")) end

---@param saved Array
---@param use fun(piece: string)
---@param most? integer bytes in a piece; a power of two
function array.each_piece(saved, use, most)
  local bytes = saved.buffer:view "uint8_t"
  most = most or PIECE_BYTES
  for first = 1, #bytes, most do
    use(bytes:slice(first, math.min(most, #bytes - first + 1)):bytes())
  end
end

---@param header string
---@param saved Array
---@return Writer of the header, and then the bytes as they are
function array.writer(header, saved)
  return function(put)
    put(header)
    array.each_piece(saved, put)
  end
end

---@param element gpu.Element
---@param shape integer[]
---@param bytes string
---@return gpu.Buffer
---@return integer[] shape
function array.upload(element, shape, bytes)
  return core.alloc(element, shape, { poison = false }):write(bytes), shape
end

return array
