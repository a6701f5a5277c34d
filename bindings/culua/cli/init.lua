-- The command line. Returns the function that main calls, whose result is the exit status.
local argparse = require "culua.argparse"
local core = require "culua.core"
local util = require "culua.util"

local COMMANDS = { "profile", "compile", "doctor", "report", "compare", "rerun", "merge" }

local STATUS = { error = 1, usage = 2, interrupted = 130 }

-- Every other option takes a value.
local FLAGS = {
  "-h",
  "-i",
  "-v",
  "--explain",
  "--help",
  "--list",
  "--overwrite",
  "--ptx",
  "--resume",
  "--sanitize",
  "--sass",
  "--version",
}

---@param arguments string[]
---@return integer? place of the first word that is neither an option nor its value
local function first_operand(arguments)
  local at = 1
  while arguments[at] and arguments[at]:find "^%-." do
    local word = arguments[at]
    if word == "--" then return nil end
    local has_value = word:find "^%-%-.*=" or word:find "^%-[^-]."
    at = at + ((has_value or util.index_of(FLAGS, word)) and 1 or 2)
  end
  return at
end

---@param arguments string[] with the program at 0
---@return integer
local function dispatch(arguments)
  local words, at = util.first(arguments), first_operand(arguments)
  local name = at and util.index_of(COMMANDS, words[at]) and table.remove(words, at)
  if not name and at and util.cuda_stem(words[at] or "") then name = "profile" end
  local command = require("culua.cli." .. (name or "run"))
  local parser =
    argparse(name and "culua " .. name or "culua"):usage_max_width(100):help_max_width(100):help_description_margin(26)
  function parser.error(_, message)
    local advice = message:find "^unknown option" and command.on_unknown_option or ""
    util.usage("%s\n%sSee `culua %s--help`.", message, advice, name and name .. " " or "")
  end
  command.declare(parser)
  return command.run(parser:parse(words), parser, arguments) or 0
end

---@param arguments string[]
---@return integer
return function(arguments)
  local ok, result, kind, traceback = core.attempt(dispatch, arguments)
  if ok then return result end
  local usage = util.usage_of(result)
  util.warn("%s%s", usage or tostring(result), (usage or kind == "interrupt" or kind == "fatal") and "" or traceback)
  return usage and STATUS.usage or kind == "interrupt" and STATUS.interrupted or STATUS.error
end
