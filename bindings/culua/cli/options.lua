-- Options that several commands have.
local core = require "culua.core"
local outputs = require "culua.outputs"
local settings = require "culua.settings"
local util = require "culua.util"

local options = {}

---@param parser Parser
function options.declare_device(parser)
  parser:option("--device", "The GPU's number (0), or cpu to run kernels on the CPU."):argname "N|cpu"
end

---For a command that uses no device, so that `culua --device cpu` can stand before any.
---@param parser Parser
function options.tolerate_device(parser) parser:option("--device"):hidden(true) end

---@param text? string
---@return integer|"cpu"
function options.device(text)
  local device = (text or ""):lower() == "cpu" and "cpu" or math.tointeger(tonumber((text or "0"):match "^%d%d?%d?$"))
  if not device then util.usage("--device takes a GPU's number or cpu, got '%s'", text) end
  return device --[[@as integer]]
end

---Fixes the settings, and chooses their device.
---@param choices Choices
function options.adopt(choices)
  settings.fix(choices)
  core.choose(settings.device, settings.sanitize)
end

---@param parser Parser
---@param names string[]
function options.declare_format(parser, names)
  parser
    :option("--format", "One of " .. table.concat(names, ", ") .. ".", "table")
    :argname("NAME")
    :show_default(false)
    :convert(function(text)
      if util.index_of(names, text) then return text end
      return nil, ("there is no format '%s'%s"):format(text, core.suggest(text, names))
    end)
end

---@class CompilerLine
---@field arch? string
---@field D string[]
---@field I string[]
---@field flag string[]

---@param parser Parser
---@param arch_help string
function options.declare_compiler(parser, arch_help)
  parser:option("--arch", arch_help):argname "sm_NN"
  parser:option("-D", "Define a macro."):argname "NAME[=VALUE]":count "*"
  parser:option("-I", "Look for headers in this folder."):argname "FOLDER":count "*"
  parser:option("--flag", "Pass a flag to the compiler, as in --flag=--use_fast_math."):argname "FLAG":count "*"
end

---@param given CompilerLine
---@return gpu.CompileOptions
function options.compile_options(given)
  if given.arch and not given.arch:find "^sm_%d+%a?$" then
    util.usage("--arch takes a name such as sm_90, got '%s'", given.arch)
  end
  local defines = {}
  for _, text in ipairs(given.D) do
    defines[text:match "^[^=]*"] = text:match "=(.*)" or 1
  end
  return { defines = defines, include = given.I, flags = given.flag }
end

---@param parser Parser
function options.declare_output(parser)
  parser:option("--out", "Write the results to this file as they come."):argname "FILE.jsonl"
  parser:flag("--overwrite", "Let --out replace an existing results file.")
end

---@param paths string[] results files that a command reads, and must leave as they are
function options.protect_results(paths)
  for _, path in ipairs(paths) do
    outputs.protect(path, "the results file " .. path)
  end
end

return options
