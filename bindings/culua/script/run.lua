-- Runs a script under the settings in force, and finishes what it leaves behind.
local core = require "culua.core"
local file_watch = require "culua.script.file_watch"
local inputs = require "culua.inputs"
local make_gpu = require "culua.script.gpu"
local settings = require "culua.settings"
local syntax = require "culua.syntax"
local util = require "culua.util"

local script = {}

local ROWS_FAILED = 3

---@param text string
---@param chunk_name string
---@return Chunk
local function compile(text, chunk_name)
  -- As `lua` does with a file: a byte order mark and a first line that starts with # are passed over.
  local chunk, problem = load(util.without_bom(text):gsub("^#[^\n]*", ""), chunk_name)
  if not chunk and text:find "^[\254\255][\254\255]" then
    problem = chunk_name:sub(2) .. " is UTF-16; save it as UTF-8"
  end
  return chunk or error(syntax.explain(tostring(problem), text), 0)
end

---@param path string "-" for standard input
---@return Chunk
function script.load_file(path)
  if path == "-" then return script.load_text(io.stdin:read "a", "stdin") end
  local text, problem = inputs.read(path, "script")
  if not text and path == "explain" then
    util.usage "there is no command explain; add --explain to a script or to `culua profile`"
  end
  if not text then util.raise("cannot open %s", problem) end
  if (path:find "%.py$" or path:find "%.c[cp]?p?$") and not load(text --[[@as string]]) then
    util.usage("%s is not a Lua script; `culua profile -- COMMAND` runs any program, once it is built", path)
  end
  if path:find "%.cuh?$" then util.usage("%s is not a Lua script; `culua compile %s` shows its kernels", path, path) end
  return compile(text --[[@as string]], "@" .. path)
end

---@param text string
---@param name string
---@return Chunk
function script.load_text(text, name)
  inputs.add { name = name, role = "script", text = text }
  return compile(text, "=" .. name)
end

---@param state State
local function finish(state)
  core.sync() -- work that the script never waited for may still fail
  if settings.explain and state.sweeps_begun == 0 then
    util.warn "--explain is for sweeps, and none ran; for other work, print(gpu.explain(work))"
  end
  if next(settings.sets) then require("culua.gpu.params").check_sets(state.params, true) end
  if next(settings.axes) then require("culua.sweep.space").check_overrides(true) end
end

---@param state State
---@param body fun()
---@return integer status
local function conclude(state, body)
  local ok, problem, kind, traceback = core.attempt(body)
  state.printer:finish(function() return require("culua.results.journal").this_run(state.params) end)
  if state.journal then state.journal:close(ok, state.printer.is_quiet) end
  state.journal = nil
  if settings.trace_file then require("culua.gpu.trace").write_file() end
  if not ok and type(problem) == "table" and rawget(problem, "listed") then
    util.warn("%s", problem)
  elseif not ok then
    core.rethrow(
      type(problem) == "string" and kind ~= "interrupt" and kind ~= "fatal" and problem .. traceback or problem,
      kind
    )
  end
  return state.has_bad_rows and ROWS_FAILED or 0
end

---os.exit ends the process, so what comes after the script must come before it.
---@param state State
local function guard_exit(state)
  local exit = os.exit
  rawset(os, "exit", function(code, close)
    local status = conclude(state, function() finish(state) end)
    exit((code == nil or code == true or code == 0) and status or code, close)
  end)
end

---@param state State
---@param body fun() calls the script's chunks
---@return integer status
function script.run(state, body)
  local gpu = make_gpu(state)
  package.loaded.gpu = gpu
  rawset(_G, "gpu", gpu)
  core.set_timeout(settings.timeout)
  math.randomseed(settings.seed, 0)
  inputs.watch_modules(state.replay and state.replay.run.modules)
  file_watch.install()
  guard_exit(state)
  return conclude(state, function()
    body()
    finish(state)
  end)
end

return script
