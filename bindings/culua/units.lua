-- Numbers and values as text.
local units = {}

units.CPU_NOTICE = "Times are the CPU's, not a GPU's."

---The shortest text that reads back as the same number; a whole float has no ".0".
---@param number number
---@return string
function units.exact(number)
  local whole = math.tointeger(number)
  if whole then return tostring(whole) end
  for digits = 15, 16 do
    local text = ("%." .. digits .. "g"):format(number)
    if tonumber(text) == number then return text end
  end
  return number ~= number and "nan" or ("%.17g"):format(number)
end

---Whether a value can stand on an axis: it must look the same in every run.
---@param value any
---@param depth? integer
---@return boolean
function units.has_label(value, depth)
  if type(value) == "number" then return math.abs(value) < math.huge end
  if type(value) ~= "table" then
    return type(value) == "string" or type(value) == "boolean" or getmetatable(value) == "kernel"
  end
  if type(rawget(value, "name")) == "string" then return true end
  for _, item in pairs(value) do
    if (depth or 0) > 4 or not units.has_label(item, (depth or 0) + 1) then return false end
  end
  return true
end

---@param value any
---@param depth integer
---@return string
local function label(value, depth)
  if type(value) == "number" then return units.exact(value) end
  if getmetatable(value) == "kernel" then return value.name end
  if type(value) ~= "table" or depth > 5 or getmetatable(value) and getmetatable(value).__tostring then
    return tostring(value)
  end
  if type(value.name) == "string" then return value.name end
  local parts = {}
  for key, item in pairs(value) do
    local is_listed = math.type(key) == "integer" and key >= 1 and key <= #value
    if not is_listed then parts[#parts + 1] = tostring(key) .. "=" .. label(item, depth + 1) end
  end
  table.sort(parts)
  local listed = {}
  for i, item in ipairs(value) do
    listed[i] = label(item, depth + 1)
  end
  if #listed > 0 then table.insert(parts, 1, table.concat(listed, type(value[1]) == "number" and "x" or " ")) end
  return table.concat(parts, " ")
end

---A value as tables show it: {16, 16} is "16x16", and a kernel or a table with a name is that name.
---@param value any
---@return string
function units.label(value) return label(value, 0) end

---A value as files keep it.
---@param value any
---@return number|string|boolean|nil
function units.plain(value)
  if type(value) == "number" then return math.tointeger(value) or value end
  if value == nil or type(value) == "boolean" then return value end
  local text = units.label(value)
  return utf8.len(text) and text or (text:gsub("[\128-\255]", "?"))
end

---@alias Scale { factor: number, name: string }[] from the largest unit down

units.TIME = { { factor = 1, name = "s" }, { factor = 1e-3, name = "ms" }, { factor = 1e-6, name = "µs" } }

---@param suffix string
---@return Scale
function units.prefixed(suffix)
  local scale = {}
  for i, prefix in ipairs { "T", "G", "M", "k", "" } do
    scale[i] = { factor = 1000.0 ^ (5 - i), name = prefix .. suffix }
  end
  return scale
end

---@param unit? string as a script gives it
---@return Scale?
function units.scale_of(unit) return unit == "s" and units.TIME or unit and units.prefixed(tostring(unit)) or nil end

---@param least number
---@param scale? Scale
---@return { factor: number, name: string } unit the largest in which that is at least 1
function units.unit_for(least, scale)
  local unit = { factor = 1, name = "" }
  for _, each in ipairs(scale or {}) do
    unit = each
    if least >= each.factor then break end
  end
  return unit
end

---One unit and one number of decimals for a whole column, such that its smallest value has three digits.
---@param least number the smallest magnitude above 0, or math.huge
---@param scale? Scale
---@return fun(value: number): string
---@return string unit
function units.column(least, scale)
  local unit = units.unit_for(least, scale)
  local decimals = least < math.huge and math.max(0, 2 - math.floor(math.log(least / unit.factor, 10))) or 0
  local pattern = decimals > 7 and "%.3g" or "%." .. decimals .. "f"
  return function(value)
    return value ~= value and "nan"
      or (math.abs(value) < 1e15 * unit.factor and pattern or "%.3g"):format(value / unit.factor)
  end,
    unit.name
end

---@param seconds number
---@return string
function units.duration(seconds)
  local show, unit = units.column(seconds ~= 0 and math.abs(seconds) or 1e-6, units.TIME)
  return show(seconds) .. " " .. unit
end

---@param value number
---@param unit? string "%" for a share
---@return string with three digits and a prefix, as "12.3 MB" or "4.10 k"
function units.amount(value, unit)
  if unit == "%" then return ("%.0f%%"):format(100 * value) end
  local show, name = units.column(math.max(math.abs(value), 1), units.prefixed(unit or ""))
  local digits = math.abs(value) < 1000 and value % 1 == 0 and ("%.0f"):format(value) or show(value)
  return name == "" and digits or digits .. " " .. name
end

---@param bytes number
---@return string
function units.size(bytes) return units.amount(bytes < 1000 and math.floor(bytes + 0.5) or bytes, "B") end

---A grid or block without the sides of 1 at its end.
---@param sides integer[]
---@return string
function units.extent(sides) return (table.concat(sides, "x"):gsub("x1x1$", ""):gsub("x1$", "")) end

---@param text string
---@param most integer characters
---@return string
function units.shortened(text, most)
  local length = utf8.len(text)
  if (length or #text) <= most then return text end
  return text:sub(1, (length and utf8.offset(text, most - 2) or most - 2) - 1) .. "..."
end

---@param share number
---@return string
function units.percent(share) return ("%.1f%%"):format(100 * share) end

---Text that cannot move a terminal's cursor or break a line.
---@param text string
---@return string
function units.printable(text)
  return (
    text
      :gsub("[%z\1-\31\127]", function(control) return ("\\%d"):format(control:byte()) end)
      :gsub("\194[\128-\159]", "?")
  )
end

return units
