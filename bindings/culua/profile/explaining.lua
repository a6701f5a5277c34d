-- culua profile --explain: captures the longest kernel, and explains its replay.
local capturing = require "culua.profile.capturing"
local places = require "culua.profile.places"
local units = require "culua.units"
local util = require "culua.util"

local explaining = {}

---@class ProfileLine
---@field explain? boolean

---@param parser Parser
function explaining.declare(parser)
  parser:flag("--explain", "Say why the longest kernel takes its time. The program runs twice.")
end

function explaining.prepare() end

---The program has just run, so its files can be trusted for their text. The launch's line is the program's too.
---@param capture Capture
---@param launched_at? string
---@return gpu.Explanation
local function explain(capture, launched_at)
  capture:reset()
  local method = require("culua.gpu.bench").method({}, { "cold" })
  local recording = require("culua.explain.collect").run(function() capture:run() end, method)
  local file, line = (launched_at or ""):match "^(.*):(%d+)$"
  for _, kernel in ipairs(recording.kernels) do
    kernel.site = file and { file = file, line = tonumber(line) }
    for _, place in ipairs(util.append({ kernel.site }, kernel.places or {})) do
      place.source = places.quote(place --[[@as Place]])
    end
  end
  return require("culua.explain").recording(recording)
end

---@param kernel? string
---@param why string
---@return ProfileSection
local function refusal(kernel, why)
  local line = ("Cannot explain %s: %s."):format(units.shortened(kernel or "the program", 100), why)
  return { key = "explanation", lines = { line }, data = { refusal = why }, failed = true }
end

---@param given ProfileLine
---@param run ProfileRun
---@param profile Profile
---@return ProfileSection?
function explaining.finish(given, run, profile)
  if not given.explain then return nil end
  if run.ending.signal then return refusal(nil, "it was ended by a signal, so it is not run again") end
  local found = capturing.longest(run, profile)
  if not found.capture then return refusal(found.kernel, found.refusal or "") end
  local ok, e = util.attempt(explain, found.capture, profile.kernels[1].place)
  if not ok then return refusal(found.kernel, util.without_place(e)) end
  local lines = {}
  for line in (tostring(e) .. "\n"):gmatch "([^\n]*)\n" do
    lines[#lines + 1] = line
  end
  return { key = "explanation", lines = lines, data = e }
end

return explaining
