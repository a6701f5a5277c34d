-- gpu.explain: why work takes its time.
local bench = require "culua.gpu.bench"
local collect = require "culua.explain.collect"
local compare = require "culua.explain.compare"
local judge = require "culua.explain.judge"
local show = require "culua.report.explanation"
local util = require "culua.util"

local explain = {}

local Explanation = { __name = "explanation" }

---@return string
function Explanation:__tostring() return self.other and show.comparison(self) or show.text(self) end

local Lines = { __tostring = show.listing }

---@param recording Recording
---@return gpu.Explanation
function explain.recording(recording)
  local e = judge(recording)
  setmetatable(e.lines, Lines)
  return setmetatable(e, Explanation)
end

---@param work fun()
---@param method Method
---@return gpu.Explanation
function explain.with_method(work, method) return explain.recording(collect.run(work, method)) end

---The other work runs first and is undone, so that both start from the same memory.
---@param work fun()
---@param other? fun()
---@return gpu.Explanation
function explain.run(work, other)
  local method = bench.method({}, bench.MODES)
  util.check_type(work, "the work to explain", "function")
  if other == nil then return explain.with_method(work, method) end
  util.check_type(other, "the work to compare it with", "function")
  local second = explain.with_method(other, util.merged(method, { undone = true }))
  return compare(explain.with_method(work, method), second)
end

return explain
