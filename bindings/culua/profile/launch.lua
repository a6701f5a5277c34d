-- Runs a command with the observer in each of its processes that starts CUDA.
local core = require "culua.core"
local util = require "culua.util"

local launch = {}

---@class Ending
---@field pid integer
---@field status integer as a shell has it: 128 + N after signal N
---@field signal? string the name of the one that ended it
---@field start number by the monotonic clock
---@field seconds number

---@class ProfileRun one run of a program, which addons may change until it starts
---@field command string[]
---@field path string what is executed
---@field image? string the bytes of a program that culua built, which then take the path's place
---@field environment table<string, string> added to the program's
---@field folder string private, and removed after the report; the observer's parts write their files here
---@field gpu FirstGpu
---@field ending? Ending once it has ended

local OBSERVER, EXECUTABLE = "observer.so", tonumber("700", 8)

---@param path string
---@param bytes string
---@return boolean
local function write_runnable(path, bytes)
  local file <close> = util.open(path, "wb")
  if not (file and file:write(bytes) and file:flush() and core.set_permissions(file, EXECUTABLE)) then return false end
  return core.can_execute(path)
end

---The temporary folder may be mounted noexec, so others are tried. The user's own comes first: a process that outlives
---the run still has the observer's path, which no other user must be able to make anew.
---@param files table<string, string> bytes by name
---@return string folder that holds them, which the caller removes
local function place_runnables(files)
  local parents = { os.getenv "XDG_RUNTIME_DIR" or "", os.getenv "TMPDIR" or "", "/tmp", "/dev/shm", "/var/tmp" }
  for _, parent in ipairs(util.append(parents, { os.getenv "HOME" })) do
    local folder = parent:find "^/" and core.private_folder(parent)
    if folder then
      local function fails(name) return not write_runnable(folder .. "/" .. name, files[name]) end
      if not util.find(util.sorted_keys(files), fails) then return folder end
      core.remove_tree(folder)
    end
  end
  return util.raise "no temporary folder lets a program be written and run; set TMPDIR to one that does"
end

---Writes out the observer, and the program if culua built it. They stay for the report, which reads their lines.
---@param run ProfileRun
---@return Closable
function launch.install(run)
  local name = (util.cuda_stem(run.path) or ""):match "[^/]+$" or "program"
  local folder = place_runnables { [OBSERVER] = core.embedded(OBSERVER), [name] = run.image }
  run.path = run.image and folder .. "/" .. name or run.path
  run.environment.CUDA_INJECTION64_PATH = folder .. "/" .. OBSERVER
  return util.finally(function() core.remove_tree(folder) end)
end

---@param run ProfileRun
---@return Ending? ending
---@return string? problem if it did not start
function launch.run(run)
  local environment = util.merged(run.environment, {
    CULUA_OBSERVER_FOLDER = run.folder,
    CULUA_OBSERVER_CUPTI = core.toolkit_library "libcupti",
  })
  local settings = util.map(util.sorted_keys(environment), function(name) return name .. "=" .. environment[name] end)
  return core.run_program(run.path, run.command, settings)
end

return launch
