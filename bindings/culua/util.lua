-- Small helpers for tables, files and messages.
local core = require "culua.core"

-- Lua's own, for culua's files: the script is given others, which watch what it reads and writes.
local util = { open = io.open, remove = os.remove, rename = os.rename }

---Where results go: standard output, also once a script's own writes to that have been turned aside.
util.results_stream = io.stdout

---@alias Scalar number|string|boolean
---@alias AxisValue Scalar|Scalar[]|table<string, Scalar> as a script gives it
---@alias Params table<string, any> a point: each axis's value, whose type only the script knows
---@alias Problem any what was raised; a script may raise any value
---@alias Chunk fun(...: string): ... compiled Lua

---@class Closable for a to-be-closed variable

---Raises an error that begins with the script's file and line.
---@param format string
---@param ... any
---@return any never
function util.raise(format, ...) return core.raise(format:format(...)) end

---Ends the command with exit status 2.
---@param format string
---@param ... any
function util.usage(format, ...) error({ usage = format:format(...) }) end

---Catches an error, unless it is Ctrl-C or nothing can go on.
---@param work fun(...): ...
---@param ... any
---@return boolean ok
---@return any result or the error
---@return string? kind
function util.attempt(work, ...)
  local ok, result, kind = core.attempt(work, ...)
  if not ok and (kind == "interrupt" or kind == "fatal") then core.rethrow(result, kind) end
  return ok, result, kind
end

---@param problem Problem
---@return string? message if it came from util.usage
function util.usage_of(problem) return type(problem) == "table" and rawget(problem, "usage") or nil end

---@param format string
---@param ... any
function util.warn(format, ...)
  io.stdout:flush()
  io.stderr:write("culua: " .. format:format(...) .. "\n") -- in one piece, since shards share it
end

---Writes results, which must not go missing unnoticed on a full disk.
---@param text string
function util.output(text)
  local ok, problem = util.results_stream:write(text)
  if ok then
    ok, problem = util.results_stream:flush()
  end
  if not ok then util.raise("cannot write to standard output: %s", problem) end
end

---@generic K
---@param map table<K, any>
---@return K[]
function util.sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b) return tostring(a) < tostring(b) end)
  return keys
end

---@generic T, U
---@param list T[]
---@param change fun(item: T, index: integer): U? items for which it gives nil are left out
---@return U[]
function util.map(list, change)
  local result = {}
  for index, item in ipairs(list) do
    result[#result + 1] = change(item, index)
  end
  return result
end

---@generic T
---@param list T[]
---@param wanted T
---@return integer?
function util.index_of(list, wanted)
  for index, item in ipairs(list) do
    if item == wanted then return index end
  end
end

---@generic T
---@param list T[]
---@param test fun(item: T): any
---@return T? first for which the test holds
function util.find(list, test)
  for _, item in ipairs(list) do
    if test(item) then return item end
  end
end

---@generic T
---@param list T[]
---@param most? integer
---@return T[] copy of the first items, or of all
function util.first(list, most) return table.move(list, 1, math.min(#list, most or #list), 1, {}) end

---@generic T
---@param list T[]
---@param items T[]
---@return T[] list
function util.append(list, items) return table.move(items, 1, #items, #list + 1, list) end

---A table whose values are made when they are first asked for.
---@generic K, V
---@param make fun(key: K): V
---@return table<K, V>
function util.memoized(make)
  return setmetatable({}, {
    __index = function(known, key)
      local value = make(key)
      if key ~= nil and key == key then known[key] = value end
      return value
    end,
  })
end

local ABSENT = {}

---Finds a place by some of an item's values, without making a key of them.
---@generic T
---@param tree table<AxisValue, any> with a level for each value
---@param item T
---@param getters (fun(item: T): AxisValue?)[]
---@return table<AxisValue, any> level
---@return AxisValue key
function util.place_in(tree, item, getters)
  local key = ABSENT ---@type AxisValue
  for i = 1, #getters do
    local level = tree[key] or {}
    tree[key] = level
    local value = getters[i](item)
    tree, key = level, value == nil and ABSENT or value --[[@as AxisValue]]
  end
  return tree, key
end

---A new table with the fields of all; later ones win.
---@param ... table
---@return table
function util.merged(...)
  local result = {}
  for _, source in ipairs { ... } do
    for key, value in pairs(source) do
      result[key] = value
    end
  end
  return result
end

---@param count integer
---@param noun string
---@return string
function util.plural(count, noun) return ("%d %s%s"):format(count, noun, count == 1 and "" or "s") end

---@param value any
---@param what string
---@param choices string[]
---@return string
function util.check_choice(value, what, choices)
  if not util.index_of(choices, value) then
    util.raise("%s cannot be %s%s", what, core.describe(value), core.suggest(tostring(value), choices))
  end
  return value
end

---@param value any
---@param what string
---@param wanted type
function util.check_type(value, what, wanted)
  if type(value) ~= wanted then util.raise("%s must be a %s, got %s", what, wanted, core.describe(value)) end
end

---One string, or a list of them, as a list.
---@param value any
---@param what string
---@return string[]
function util.check_strings(value, what)
  if type(value) ~= "table" then value = { value } end
  for key, item in pairs(value) do
    if type(item) ~= "string" or math.type(key) ~= "integer" then
      util.raise("%s must be a string or a list of strings, but holds %s", what, core.describe(item))
    end
  end
  return value
end

---@param path string
---@return string? text
---@return string? problem
function util.read_file(path)
  local file <close>, problem = util.open(path, "rb")
  if not file then return nil, problem end
  local text, why = file:read "a"
  return text, why and path .. ": " .. why
end

---Replaces the file only once all of the new one is written, and keeps its permissions.
---@param path string
---@param write fun(put: fun(text: string))
function util.write_file(path, write)
  local target = core.realpath(path) or path
  local permissions, is_ordinary = core.stat(target)
  local is_special = permissions and not (is_ordinary and core.realpath(path)) -- /dev/stdout may lead to no name
  local draft = is_special and target or ("%s.%x.partial"):format(target, math.floor(core.now() * 1e9))
  local function check(ok, problem)
    if not ok then util.raise("cannot write %s: %s", path, (problem:gsub("^.*partial: ", ""))) end
    return ok
  end
  local file = check(util.open(draft, "wb"))
  local ok, problem, kind = core.attempt(function()
    if permissions and not is_special then check(core.set_permissions(file, permissions)) end
    write(function(text) check(file:write(text)) end)
    check(file:close())
    if not is_special then check(util.rename(draft, target)) end
  end)
  if ok then return end
  if io.type(file) == "file" then file:close() end
  if not is_special then util.remove(draft) end
  core.rethrow(problem, kind)
end

---Holds a results file against other runs, until it is closed.
---@param file? file*
---@param path string
function util.lock(file, path)
  if file and not core.lock(file) then util.raise("%s is being written by another run", path) end
end

---@param path string
---@return string
function util.folder_of(path) return path:match "^(.+)/" or path:match "^/" or "." end

---An object that calls `action` when a to-be-closed variable holding it goes out of scope.
---@param action fun()
---@return Closable
function util.finally(action)
  return setmetatable({}, { __close = function() action() end })
end

---@class Held: Closable things that must outlast the function that opened them
---@field [integer] Closable
local Held = {}
Held.__index = Held

---Closes them, the last first, even if one of them raises. It can then be filled again.
---@param problem? Problem
function Held:close(problem)
  local last = table.remove(self)
  if not last then return end
  local _ <close> = self
  -- The core hides its metatables from `getmetatable`.
  debug.getmetatable(last).__close(last, problem)
end

Held.__close = Held.close

---@return Held
function util.held() return setmetatable({}, Held) end

---@param text string
---@return string
function util.without_bom(text) return text:sub(1, 3) == "\239\187\191" and text:sub(4) or text end

---Sets how far memory may grow between collections, in percent of what is live, until the result is closed.
---@param percent integer
---@return Closable
function util.collect_at(percent)
  -- LuaLS lacks this option, the only one that returns the old value.
  ---@type fun(option: string, percent: integer): integer
  local control = collectgarbage
  local before = control("setpause", percent)
  return util.finally(function() control("setpause", before) end)
end

---@param spelling string of a C type
---@param name string
---@return string
function util.declaration(spelling, name)
  return spelling .. ((spelling:find "[*&]$" or name == "") and "" or " ") .. name
end

---@param text string of a source
---@return string[]
function util.lines_of(text)
  local lines = {}
  for line in util.without_bom(text):gsub("\r\n?", "\n"):gmatch "([^\n]*)\n?" do
    lines[#lines + 1] = line
  end
  return lines
end

---@param problem Problem
---@return string message without the file and line where it was raised
function util.without_place(problem) return (tostring(problem):gsub("^[^\n]-:%d+: ", "", 1)) end

---@param path string
---@return string? stem all before the extension, if that is .cu in either case
function util.cuda_stem(path) return path:match "^(.*)%.[cC][uU]$" end

return util
