-- gpu.capture: a launch that was lifted out of a program.
local Build = require "culua.compile.build"
local Module = require "culua.compile.module"
local arguments = require "culua.capture.arguments"
local core = require "culua.core"
local datafiles = require "culua.results.datafiles"
local memory = require "culua.capture.memory"
local outcome = require "culua.capture.outcome"
local outputs = require "culua.outputs"
local source = require "culua.compile.source"
local types = require "culua.capture.types"
local units = require "culua.units"
local util = require "culua.util"
local verify = require "culua.capture.verify"

---@class Capture: gpu.Capture
---@field kernel gpu.Kernel|KernelFacts
---@field path string
---@field file CaptureFile
---@field saved SavedLaunch
---@field module Module
---@field signature? string the script's
---@field stretches Stretch[]
---@field launcher fun(...: gpu.Value)
---@field exact gpu.Value[]
local Capture = {}

local captures = { methods = Capture }

---@type table<CaptureFile, Capture> those that may hold addresses
local opened = setmetatable({}, { __mode = "k" })

local FIELDS =
  { "name", "kernel", "grid", "block", "shared", "launch", "args", "difference", "run", "expect", "reset", "free" }
local HINTS = { [1] = "an access policy window for L2", [11] = "a preferred cluster size" }

local Meta = { __name = "capture" }

---@param key string
---@return (fun(...): ...)?
function Meta.__index(_, key)
  if Capture[key] or key == "difference" or key == "signature" then return Capture[key] end
  return util.raise("a capture has no '%s'%s", key, core.suggest(tostring(key), FIELDS))
end

---@param self Capture
---@return string
function Meta.__tostring(self)
  local shape = ("grid {%s}, block {%s}"):format(table.concat(self.grid, ", "), table.concat(self.block, ", "))
  return ("capture of %s: %s, %s"):format(self.name, shape, util.plural(#self.args, "argument"))
end

---@param self Capture
---@param method string
local function check_call(self, method)
  if getmetatable(self) ~= Meta then util.raise("call a method of a capture with a colon: c:%s()", method) end
  if method == "free" or self.file:is_usable() then return end
  util.raise "the capture has been freed, by c:free() or with the sweep's point or group that opened it"
end

function Capture:run()
  check_call(self, "run")
  self.launcher(table.unpack(self.exact))
end

---@param options? gpu.CaptureTolerances
---@return true
---@return gpu.Errors
function Capture:expect(options)
  check_call(self, "expect")
  core.check_options(options, "c:expect", { "rtol", "atol", "type" })
  options = options or {}
  core.check_real(options.rtol or 0, "rtol", 0)
  core.check_real(options.atol or 0, "atol", 0)
  if options.type ~= nil and core.layout(options.type) and not select(2, types.layout(options.type)) then
    util.raise("c:expect's type must be one of numbers, got %s", tostring(options.type))
  end
  return true, outcome.expect(self.stretches, options)
end

function Capture:reset()
  check_call(self, "reset")
  self.file:reset()
end

function Capture:free()
  check_call(self, "free")
  self.file:release()
end

for name, most in pairs { run = 0, expect = 1, reset = 0, free = 0 } do
  Capture[name] = core.taking(Capture[name], "c:" .. name, most)
end
Meta.__close = function(self) self.file:release() end

---@param path string
---@param saved SavedLaunch
---@param signature? string
---@return Module
local function load_code(path, saved, signature)
  local job = source.blank_job(path)
  job.is_binary, job.cache, job.only_kernel = true, false, saved.symbol
  job.signatures = { { "", signature or arguments.signature(saved) } }
  return Module.load(Build.start(job, saved.cubin))
end

---@param saved SavedLaunch
---@param entry CompiledEntry
local function raise_limits(saved, entry)
  if saved.stack == 0 and saved.heap == 0 then return end
  local now = core.limits {}
  core.limits {
    stack = saved.stack > now.stack and saved.stack or nil,
    heap = entry.uses_heap and saved.heap > now.heap and saved.heap or nil,
  }
end

---@param self Capture
---@return CapturedRange[]
local function attach_memory(self)
  local buffers = self.file:attach(self.module.image)
  return util.map(self.saved.ranges, function(range, i)
    local now = range.symbol and self.module:symbol(range.symbol) or buffers[i].placed
    return util.merged(range, { now = now, expected = buffers[i].expected })
  end)
end

---Those that a script has dropped give way.
---@param self Capture
local function take_addresses(self)
  if util.attempt(self.file.reset, self.file) then return end
  collectgarbage()
  local ok, problem, kind = util.attempt(self.file.reset, self.file)
  if ok then return end
  if kind ~= "limit" then core.rethrow(problem, kind) end
  local others = {}
  for file, other in pairs(opened) do
    others[#others + 1] = file:is_usable() and other.path or nil
  end
  table.sort(others)
  local remedy = #others > 0
      and ("; c:free() what is open of %s, or capture it again"):format(table.concat(others, ", "))
    or "; open it before anything else is made, or run the script again"
  core.raise(util.without_place(problem) .. remedy, kind)
end

---@param self Capture
local function bring_to_life(self)
  local saved = self.saved
  self.module = load_code(self.path, saved, self.signature)
  rawset(self.module, "capture", self.file) -- whose memory the kernel needs, if only that is kept
  self.kernel = self.module:kernel()
  self.name, self.launch = self.kernel.name, saved.shape
  self.grid, self.block, self.shared = saved.shape.grid, saved.shape.block, saved.shape.shared
  if self.signature then arguments.declare(saved.arguments, self.kernel.parameters) end
  verify.descriptors(self)
  raise_limits(saved, self.kernel.entry)
  local ranges = attach_memory(self)
  take_addresses(self)
  self.stretches = memory.stretches(ranges, saved.arguments)
  self.args, self.exact = arguments.values(saved.arguments, ranges, self.stretches)
  self.launcher = self.kernel(saved.shape)
  self.difference = verify.replay(self)
end

---@param saved SavedLaunch
---@param signature? string
---@return Capture? the same, if it is open
local function find_open(saved, signature)
  for file, other in pairs(opened) do
    if not file:is_usable() then
      file:release()
    elseif other.saved.identity == saved.identity and other.signature == signature then
      return other
    end
  end
end

---Raises the cause alone. That is of the kind "mismatch" if the launch cannot be replayed rightly.
---@param path string
---@param signature? string
---@return Capture with memory as a replay has left it
function captures.load(path, signature)
  local file, why = core.open_capture(path)
  if not file then return util.raise("%s", why) end
  local saved = file:describe()
  local known = find_open(saved, signature)
  if known then
    file:release()
    return known
  end
  local self = setmetatable({ path = path, file = file, saved = saved, signature = signature }, Meta)
  core.sync() -- a fault in earlier work is not the replay's
  local ok, problem, kind = core.attempt(bring_to_life, self)
  if not ok then
    file:release()
    core.rethrow(problem, kind)
  end
  opened[file] = self
  return self
end

---@param capture Capture
---@return string[] what a user should know of its replays
function captures.remarks(capture)
  local remarks = { capture.difference }
  for _, bit in ipairs(util.sorted_keys(HINTS)) do
    if capture.saved.hints >> bit & 1 == 1 then
      table.insert(
        remarks,
        ("the program gave the launch %s, which a replay lacks, so its time may differ"):format(HINTS[bit])
      )
    end
  end
  return remarks
end

---@param path string
---@param options? { signature?: string }
---@return gpu.Capture
function captures.open(path, options)
  util.check_type(path, "the path", "string")
  core.check_options(options, "gpu.capture", { "signature" })
  local signature = options and options.signature
  if signature ~= nil then util.check_type(signature, "signature", "string") end
  local found = datafiles.reading(path)
  outputs.protect(found, "the capture " .. path)
  local ok, capture, kind = util.attempt(captures.load, found, signature)
  if not ok then
    local cause = util.without_place(capture):gsub("^" .. found:gsub("%p", "%%%0") .. ": ", "")
    core.raise(("cannot load %s: %s"):format(path, cause), kind == "mismatch" and "error" or kind)
  end
  for _, remark in ipairs(captures.remarks(capture)) do
    util.warn("%s: %s", path, units.printable(remark))
  end
  capture:reset()
  return capture
end

return captures
