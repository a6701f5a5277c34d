-- Kernels' names at a length that fits a line.
local units = require "culua.units"

local names = {}

local LONGEST = 48

---A library's kernels differ only deep in their template arguments, so namespaces go before anything is cut.
---@param name string
---@return string
function names.brief(name)
  if #name <= LONGEST then return name end
  return units.shortened(name:gsub("[%w_]+::", ""), LONGEST)
end

return names
