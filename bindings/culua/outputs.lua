-- Keeps what a run writes off its sources and its other outputs, under whatever name or link.
local core = require "culua.core"
local util = require "culua.util"

local outputs = {}

local MOST_LINKS = 40 -- as Linux has it

---@alias Guarded { path: string, what: string, is_rewritable?: boolean }

---@type Guarded[], Guarded[]
local sources, claims = {}, {}
---@type table<string, boolean>
local written = {}

---Where a write to the path lands, also if nothing is there yet.
---@param path string
---@return string
function outputs.resolve(path)
  for _ = 1, MOST_LINKS do
    local target = core.read_link(path)
    if not target then break end
    path = target:find "^/" and target or util.folder_of(path) .. "/" .. target
  end
  local folder = core.realpath(util.folder_of(path))
  return folder and folder:gsub("/?$", "/", 1) .. path:match "[^/]*$" or path
end

---Identities are taken afresh, since a deleted file's goes to another.
---@param list Guarded[]
---@param path string
---@return Guarded?
local function find(list, path)
  local identity = core.identify(path)
  if not identity and core.stat(path) then return nil end -- a device or a pipe holds nothing to lose
  local place = outputs.resolve(path)
  for _, each in ipairs(list) do
    if each.path == place or identity and core.identify(each.path) == identity then return each end
  end
end

---@type Guarded[]
local STREAMS = {
  { path = "/proc/self/fd/1", what = "standard output" },
  { path = "/proc/self/fd/2", what = "standard error" },
}

---Keeps standard output for results. What a script, its kernels and its children print goes to standard error.
function outputs.reserve_standard_output()
  local stream, descriptor = core.take_output()
  if not stream then return util.raise("cannot write to standard output: %s", descriptor) end
  util.results_stream, STREAMS[1].path = stream, "/proc/self/fd/" .. descriptor
end

---@param path string
---@param other Guarded
---@return string
local function clash(path, other) return ("%s: it is %s; choose another name"):format(path, other.what) end

---Notes a file that the run reads, unless the run made it.
---@param path string
---@param what string
---@param is_rewritable? boolean by the script's own io.open
function outputs.protect(path, what, is_rewritable)
  local other = find(claims, path) or find(STREAMS, path)
  if other then core.raise(("%s is also %s; write that elsewhere"):format(what, other.what), "fatal") end
  if outputs.is_own(path) then return end
  sources[#sources + 1] = { path = outputs.resolve(path), what = what, is_rewritable = is_rewritable }
end

---Reserves a path for one output. What is there must be of its kind: any other file may be a source that the
---script has yet to read.
---@param path string
---@param option string
---@param kind string for messages
---@param is_kind fun(start: string): boolean|integer|nil
function outputs.claim(path, option, kind, is_kind)
  local other = find(sources, path) or find(claims, path) or find(STREAMS, path)
  local file <close> = core.identify(path) and util.open(path, "rb") or nil
  local start = file and file:read(1 << 16)
  if start and not is_kind(start) then
    local what = other and other.what or "not " .. kind
    util.raise("%s cannot replace %s, which exists and is %s; choose another name, or remove it", option, path, what)
  end
  if other then util.raise("%s cannot write %s", option, clash(path, other)) end
  claims[#claims + 1] = { path = outputs.resolve(path), what = "the file of " .. option }
end

---The same for a file that is written at the end, so that a bad path fails before any work.
---@param path string
---@param option string
---@param kind string
---@param is_kind fun(start: string): boolean|integer|nil
function outputs.claim_writable(path, option, kind, is_kind)
  outputs.claim(path, option, kind, is_kind)
  if core.stat(path) then return end
  local place = outputs.resolve(path)
  util.write_file(place, function() end)
  util.remove(place)
end

---A results file that was cut short within its first line is still one.
---@param start string
---@return boolean
function outputs.is_results(start)
  local line = util.without_bom(start):match "^%s*([^\n]*)"
  return ('{"axes":{'):sub(1, #line) == line:sub(1, 9) or line:find '^{.*"type"%s*:%s*"run"' ~= nil
end

---@param path string
function outputs.claim_results(path) outputs.claim(path, "--out", "a results file", outputs.is_results) end

---Reserves a path that another process of this run writes.
---@param path string
function outputs.leave_to_others(path)
  claims[#claims + 1] = { path = outputs.resolve(path), what = "the file of --out" }
end

---@param path string
---@param is_plain_lua? boolean with which a script may add to its log, or keep its state in a file for `dofile`
---@return string? problem if the script may not write there
function outputs.forbids(path, is_plain_lua)
  local other = find(claims, path) or find(sources, path)
  local names_stream = path:find "^/dev/std" or path:find "^/dev/fd/" or path:find "^/proc/"
  if not (other or is_plain_lua or names_stream) then other = find(STREAMS, path) end
  if other and not (other.is_rewritable and is_plain_lua) then return clash(path, other) end
end

---@param path string
function outputs.note_written(path) written[outputs.resolve(path)] = true end

---@param path string
---@return boolean whether this run writes it
function outputs.is_own(path)
  return written[outputs.resolve(path)] or (find(claims, path) or find(STREAMS, path)) ~= nil
end

return outputs
