-- culua profile FILE.cu, or any command
local core = require "culua.core"
local launch = require "culua.profile.launch"
local util = require "culua.util"

local command = {}

---@class ProfileLine the command line, parsed
---@field command string[]

---@class ProfileSection
---@field key string its name in JSON
---@field lines string[] for people
---@field data? Json for programs; by default the lines
---@field failed? boolean makes the exit status 1, if it would be 0

---@class ProfileAddon
---@field declare fun(parser: Parser) adds its options
---@field prepare fun(given: ProfileLine, run: ProfileRun) before the program is built or run
---@field finish fun(given: ProfileLine, run: ProfileRun): ProfileSection? after it has ended, however it did

---@type ProfileAddon[]
local ADDONS = { require "culua.profile.capturing" }

local NOT_STARTED = 127 -- as a shell has it

---@param parser Parser
function command.declare(parser)
  parser:description "Runs a CUDA program unchanged, then tells which of its calls failed and where its time went."
  parser:argument("command", "A .cu file or a command, and its arguments."):args "+":argname "COMMAND"
  for _, addon in ipairs(ADDONS) do
    addon.declare(parser)
  end
end

---@param given ProfileLine
---@return integer
function command.run(given)
  local folder = core.scratch_folder()
  local _ <close> = util.finally(function() core.remove_tree(folder) end)
  ---@type ProfileRun
  local run = { command = given.command, path = given.command[1], environment = {}, folder = core.realpath(folder) }
  for _, addon in ipairs(ADDONS) do
    addon.prepare(given, run)
  end
  local ending, problem = launch.run(run)
  if not ending then
    util.warn("cannot run %s", problem)
    return NOT_STARTED
  end
  run.ending = ending
  local status = ending.status
  for _, section in ipairs(util.map(ADDONS, function(addon) return addon.finish(given, run) end)) do
    io.stderr:write(table.concat(section.lines, "\n"), "\n")
    if section.failed and status == 0 then status = 1 end
  end
  return status
end

return command
