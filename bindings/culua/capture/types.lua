-- What a parameter's spelling tells of its type.
local core = require "culua.core"
local util = require "culua.util"

local types = {}

-- Libraries' own names for the same bits.
local SYNONYMS = {
  ["c10::Half"] = "half",
  ["c10::BFloat16"] = "bf16",
  ["c10::Float8_e4m3fn"] = "fp8_e4m3",
  ["c10::Float8_e5m2"] = "fp8_e5m2",
  ["c10::complex<float>"] = "float2",
  ["c10::complex<double>"] = "double2",
  ["cutlass::half_t"] = "half",
  ["cutlass::bfloat16_t"] = "bf16",
}

---@param spelling? string
---@return integer? bytes unless culua has no such type
---@return string? scalar that it is made of
function types.layout(spelling)
  local found = {}
  if spelling then util.attempt(function() found = { core.layout(spelling) } end) end
  return found[1], found[2]
end

---@param spelling string
---@return boolean whether it is made of floating-point numbers
function types.is_real(spelling)
  local scalar = select(2, types.layout(spelling)) or "int"
  return not util.find({ "int", "long", "short", "char", "bool" }, function(word) return scalar:find(word) end)
end

---@param spelling? string
---@return boolean
function types.is_pointer(spelling) return spelling ~= nil and spelling:find "%*[%a_ ]*$" ~= nil end

---@param spelling? string of a pointer
---@return string? element if culua has that type
function types.pointee(spelling)
  local element = spelling and spelling:match "^(.-)%s*%*[%a_ ]*$"
  if not element then return nil end
  element = SYNONYMS[element:gsub(" const$", "")] or element
  return types.layout(element) and element or nil
end

return types
