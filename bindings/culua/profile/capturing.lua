-- culua profile --capture NAME[:N] --to FILE: instructs the observer, and keeps its file only if that replays.
local core = require "culua.core"
local launch = require "culua.profile.launch"
local outputs = require "culua.outputs"
local settings = require "culua.settings"
local units = require "culua.units"
local util = require "culua.util"

local capturing = {}

---@class WantedLaunch
---@field name? string a part of a kernel's name,
---@field symbol? string or all of its symbol
---@field number integer among a process's launches that match, from 1

---@class CaptureOutcome
---@field kernel? string the name of the one that matched
---@field capture? Capture open, with memory as a replay has left it
---@field refusal? string why there is none
---@field is_unverified? boolean the file is whole, but this GPU could not replay it

local MAGIC = "CULUACAP"
local LEAST_TIMEOUT = 10
local IN_GRAPHS = "launches inside graphs cannot be captured; have the program launch it directly"

---@param run ProfileRun
---@param wanted WantedLaunch
---@param path string absolute; gets an empty file
local function instruct(run, wanted, path)
  local file <close>, problem = util.open(path, "wb")
  if not file then util.raise("cannot write %s", problem) end
  run.environment.CULUA_CAPTURE_NAME = wanted.name or ("=" .. wanted.symbol)
  run.environment.CULUA_CAPTURE_NUMBER = tostring(wanted.number)
  run.environment.CULUA_CAPTURE_PATH = path
end

---@param run ProfileRun
---@param wanted WantedLaunch
---@return string
local function explain_absence(run, wanted)
  local sightings, most = util.read_file(run.folder .. "/capture-sightings") or "", 0
  for count in sightings:gmatch "%d+" do
    most = math.max(most, tonumber(count) --[[@as integer]])
  end
  local name = wanted.name or wanted.symbol
  local why = most > 0 and ("the program launched '%s' only %s"):format(name, util.plural(most, "time"))
    or ("no kernel with '%s' in its name was launched"):format(name)
  if not sightings:find "graph" then return why end
  return why .. " outside a graph, and " .. IN_GRAPHS
end

---@param run ProfileRun
---@param path string
---@param kernel string
---@return CaptureOutcome
local function replay(run, path, kernel)
  core.set_timeout(LEAST_TIMEOUT + 2 * run.ending.seconds)
  local ok, result, kind = core.attempt(require("culua.capture").load, path)
  core.set_timeout(settings.timeout)
  if ok then return { kernel = kernel, capture = result } end
  if kind == "interrupt" then core.rethrow(result, kind) end
  return {
    kernel = kernel,
    refusal = util.without_place(result),
    is_unverified = kind ~= "mismatch",
  }
end

---@param run ProfileRun that has ended
---@param wanted WantedLaunch
---@param path string
---@return CaptureOutcome
local function conclude(run, wanted, path)
  local state, kernel, why = (util.read_file(run.folder .. "/capture-outcome") or ""):match "^(%a+)\n([^\n]*)\n(.*)\n$"
  if state == "saved" then return replay(run, path, kernel) end
  if not state then return { refusal = explain_absence(run, wanted) } end
  return { kernel = kernel, refusal = state == "refused" and why or "the program ended while it was being saved" }
end

---Captures the longest launch of the kernel that took most time. Which that is shows only when the program has ended,
---so this runs it a second time, and says so.
---@param first ProfileRun
---@param profile Profile of that run
---@return CaptureOutcome outcome whose capture lasts as long as the first run's folder
function capturing.longest(first, profile)
  local row = profile.kernels[1]
  if not row then return { refusal = "the program ran no kernel" } end
  if not row.longest_launch then return { kernel = row.name, refusal = IN_GRAPHS } end
  util.warn "running the program a second time, to capture its longest kernel"
  local wanted = { symbol = row.symbol, number = row.longest_launch }
  local run = util.merged(first, { environment = util.merged(first.environment) })
  run.folder = assert(core.private_folder(first.folder))
  local path = run.folder .. "/launch.capture"
  instruct(run, wanted, path)
  local ending, problem = launch.run(run)
  if not ending then return { refusal = "cannot run " .. problem } end
  run.ending = ending
  return conclude(run, wanted, path)
end

---@class ProfileLine
---@field capture? string
---@field to? string

---@param parser Parser
function capturing.declare(parser)
  parser
    :option("--capture", "Save the first, or N-th, launch of a kernel with this in its name, for gpu.capture.")
    :argname "NAME[:N]"
  parser:option("--to", "The file that --capture writes."):argname "FILE"
end

---@param text string
---@return WantedLaunch
local function parse_wanted(text)
  local name, digits = text:match "^(.*[^:]):(%-?%d+)$"
  local number = math.tointeger(tonumber(digits or "1"))
  if not number or number < 1 then util.usage("--capture %s: launches are counted from 1", text) end
  name = name or text
  if not name:find "^[^=]" or not name:find "[%w_]" then
    util.usage "--capture needs a kernel's name, or a part of it"
  end
  return {
    name = name,
    number = number --[[@as integer]],
  }
end

---The draft lies beside the file, which it replaces only if it is good.
---@type table<ProfileRun, { path: string, target: string }>
local drafts = setmetatable({}, { __mode = "k" })

local Draft = {}
function Draft:__gc() util.remove(self.path) end

---@param given ProfileLine
---@param run ProfileRun
function capturing.prepare(given, run)
  if given.capture and not given.to then util.usage "--capture needs a file: --to FILE" end
  if given.to and not given.capture then util.usage "--to is the file of --capture NAME, which is missing" end
  if not given.capture then return end
  local wanted, target = parse_wanted(given.capture), outputs.resolve(given.to)
  local exists, is_ordinary = core.stat(target)
  if exists and not is_ordinary then util.raise("--to cannot replace %s, which is no ordinary file", given.to) end
  outputs.claim_writable(given.to, "--to", "a capture", function(start) return start:sub(1, #MAGIC) == MAGIC end)
  local draft = ("%s.%x.partial"):format(target, math.floor(core.now() * 1e9))
  drafts[run] = setmetatable({ path = draft, target = target }, Draft)
  instruct(run, wanted, draft)
end

---@param given ProfileLine
---@param found CaptureOutcome
---@param bytes integer
---@return string[]
local function describe(given, found, bytes)
  local kernel = units.printable(found.kernel or given.capture or "")
  if #kernel > 100 then kernel = kernel:sub(1, 97) .. "..." end
  if found.refusal and not found.is_unverified then
    return { ("Cannot capture %s: %s."):format(kernel, found.refusal) }
  end
  local format, unit = units.column(bytes, units.prefixed "B")
  local size = format(bytes) .. " " .. unit
  local lines = { ("Captured %s in %s (%s)."):format(kernel, given.to, size) }
  if not found.capture then
    return util.append(lines, { ("It could not be replayed here: %s."):format(found.refusal) })
  end
  if not found.capture.difference then table.insert(lines, "A replay gives the program's result, bit for bit.") end
  for _, remark in ipairs(require("culua.capture").remarks(found.capture)) do
    table.insert(lines, remark:gsub("^%l", string.upper) .. ".")
  end
  return lines
end

---@param given ProfileLine
---@param run ProfileRun
---@return ProfileSection?
function capturing.finish(given, run)
  local draft = drafts[run]
  if not draft then return nil end
  local _ <close> = util.finally(function() util.remove(draft.path) end)
  local found = conclude(run, parse_wanted(given.capture), draft.path)
  local is_kept, bytes = found.capture ~= nil or found.is_unverified == true, 0
  if is_kept then
    local file <close> = assert(util.open(draft.path, "rb"))
    bytes = assert(file:seek "end")
    local ok, problem = util.rename(draft.path, draft.target)
    if not ok then util.raise("cannot write %s", problem) end
  end
  local difference = found.capture and found.capture.difference
  local data =
    { kernel = found.kernel, file = is_kept and given.to or nil, refusal = found.refusal, difference = difference }
  return { key = "capture", lines = describe(given, found, bytes), data = data, failed = not found.capture }
end

return capturing
