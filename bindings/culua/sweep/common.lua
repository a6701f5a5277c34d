-- What a group's points share. Each point gets it as `common` made it.
local core = require "culua.core"
local random = require "culua.random"
local util = require "culua.util"

---@class Common
---@field make? function
---@field params table
---@field scope? Scope
---@field data any
---@field borrows? boolean whether that holds buffers or symbols from outside the sweep
---@field failure? { problem: any, kind: string }
local Common = {}
Common.__index = Common

---@param make? function the spec's `common`
---@param params table
---@return Common
function Common.new(make, params) return setmetatable({ make = make, params = params }, Common) end

---Copies plain tables, at any depth. Objects are shared.
---@param value any
---@param copies table
---@return any
local function copy(value, copies)
  if type(value) ~= "table" or getmetatable(value) then return value end
  if copies[value] then return copies[value] end
  local result = {}
  copies[value] = result
  for key, item in pairs(value) do
    result[key] = type(item) == "table" and copy(item, copies) or item
  end
  return result
end

---@param data any
---@return gpu.Buffer[] buffers all that it holds, at any depth
local function buffers_in(data)
  local buffers, tables, seen = {}, { { data } }, {}
  for _, holder in ipairs(tables) do
    for _, item in next, holder do
      if type(item) == "table" and not seen[item] then
        tables[#tables + 1], seen[item] = item, true
      end
      if getmetatable(item) == "buffer" then buffers[#buffers + 1] = item end
    end
  end
  return buffers
end

function Common:__close()
  local scope <close> = self.scope
  local borrows = self.borrows
  self.scope, self.data, self.borrows = nil, nil, nil
  if scope and borrows then scope:restore() end -- for the next group
end

function Common:build()
  local _ <close> = random.restart "common"
  self.scope = core.scope()
  self.data = self.make(util.merged(self.params))
  self.borrows = self.scope:save(buffers_in(self.data)) > 0
  core.sync()
end

---Builds it if this is the first call, or a fault or a point has destroyed part of it.
---@return any
function Common:fresh()
  if not self.make then return nil end
  if self.failure then core.rethrow(self.failure.problem, self.failure.kind) end
  if self.scope and not self.scope:restore() then self:__close() end
  if not self.scope then
    local ok, problem, kind = core.attempt(self.build, self)
    if not ok then
      self:__close()
      self.failure = { problem = problem, kind = kind } -- or every point would wait for the same timeout
      core.rethrow(problem, kind)
    end
  end
  return copy(self.data, {})
end

return Common
