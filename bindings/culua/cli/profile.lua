-- culua profile FILE.cu, or any command
local build = require "culua.profile.build"
local core = require "culua.core"
local launch = require "culua.profile.launch"
local options = require "culua.cli.options"
local outputs = require "culua.outputs"
local remarks = require "culua.profile.remarks"
local report = require "culua.profile.report"
local sheet = require "culua.report.sheet"
local summary = require "culua.profile.summary"
local timeline = require "culua.profile.timeline"
local trace = require "culua.gpu.trace"
local util = require "culua.util"

local command = {
  on_unknown_option = "A program's own options go after --, as in `culua a.cu -- -x` or `culua profile -- app -x`.\n",
}

---@class ProfileLine: CompilerLine the command line, parsed
---@field command string[]
---@field format string
---@field out? string
---@field trace? string
---@field device? string

---@class ProfileSection
---@field key string its name in JSON
---@field lines string[] for people
---@field data? Json for programs; by default the lines
---@field failed? boolean makes the exit status 1, if it would be 0

---@class ProfileAddon
---@field declare fun(parser: Parser) adds its options
---@field prepare fun(given: ProfileLine, run: ProfileRun) before the program is built or run
---@field finish fun(given: ProfileLine, run: ProfileRun, profile: Profile): ProfileSection? however it ended

---@type ProfileAddon[]
local ADDONS = { require "culua.profile.capturing", require "culua.profile.explaining" }

local STATUS = { addon_failed = 1, call_failed = 3, not_started = 127 } -- the last as a shell has it

---@param parser Parser
function command.declare(parser)
  parser:description "Runs a CUDA program unchanged, then tells on standard error which of its calls failed and where \z
    its time went."
  parser:usage "Usage: culua profile [options] FILE.cu [-- ARGUMENTS]\n       culua profile [options] \z
    -- COMMAND [ARGUMENTS]"
  parser:epilog "Exit status: the program's, or 3 if that is 0 and a CUDA call failed."
  parser:argument("command", "A .cu file to build, or a command; and its arguments."):args("+"):argname "COMMAND"
  options.declare_format(parser, report.FORMATS)
  parser:option("--out", "Write the report to this file instead."):argname "FILE"
  parser:option("--trace", "Write the program's timeline, for Perfetto."):argname "FILE.json"
  options.declare_compiler(parser, "The architecture to build a .cu file for: by default the GPU's.")
  options.tolerate_device(parser)
  for _, addon in ipairs(ADDONS) do
    addon.declare(parser)
  end
end

---@param given ProfileLine
---@param arguments string[]
local function check_line(given, arguments)
  local first, second = given.command[1], given.command[2] or ""
  local device, is_source = options.device(given.device), util.cuda_stem(first)
  if device == "cpu" then
    util.usage "a whole program needs a GPU; --device cpu runs only the kernels that a script launches"
  elseif device ~= 0 then
    util.usage "a program chooses its own GPU, so --device does not apply; set CUDA_VISIBLE_DEVICES"
  elseif not is_source and (given.arch or given.D[1] or given.I[1] or given.flag[1]) then
    util.usage("--arch, -D, -I and --flag are for a .cu file, and %s is a command; put -- before it", first)
  elseif is_source and second:find "%.c[cpu]?p?$" and not util.index_of(arguments, "--") then
    util.usage(
      "only one file can be built; put -- before %s if it is an argument, or profile a program that you built",
      second
    )
  end
end

---@param given ProfileLine
---@param run ProfileRun
local function prepare(given, run)
  if given.out then outputs.claim_writable(given.out, "--out", "a profile", report.is_report) end
  if given.trace then trace.claim_file(given.trace) end
  for _, addon in ipairs(ADDONS) do
    addon.prepare(given, run)
  end
  local stem = util.cuda_stem(run.path)
  if not stem then return end
  run.image = build.program(run.path, options.compile_options(given), run.gpu, given.arch)
  run.command = util.first(run.command)
  run.command[1] = stem:find "/" and stem or "./" .. stem -- programs look for their data beside this
end

---@param path string of a command that did not start
---@return string
local function how_to_start(path)
  local file <close> = util.open(path, "rb")
  if not (file and file:read(1)) then return "" end
  if core.can_execute(path) then return path:find "/" and "" or ("; the file in this folder is ./%s"):format(path) end
  return "; it is neither a .cu file nor executable, so build it first, or put its interpreter before it"
end

---@param problem? string with the GPU
---@return string
local function why_unobserved(problem)
  if not problem then return "The program never started CUDA." end
  return ("The program never started CUDA. If it tried, each of its calls has failed:\n%s."):format(problem)
end

---@param given ProfileLine
---@param run ProfileRun
---@param ending Ending
---@return Profile
local function read_journals(given, run, ending)
  local journals = core.glob(run.folder:gsub("[][*?\\]", "\\%0") .. "/journal-*")
  local tally = core.tally(journals, ending.start, ending.seconds, ending.pid)
  local profile = summary.of(given.command, ending, tally)
  profile.remarks = remarks.on_time(profile, tally)
  profile.warnings = #journals > 0 and remarks.on_gaps(tally) or { why_unobserved(run.gpu.problem) }
  if given.trace then timeline.write(given.trace, journals, tally, ending.start) end
  return profile
end

---@param given ProfileLine
---@param profile Profile
---@param sections ProfileSection[]
local function deliver(given, profile, sections)
  local text = report.render(profile, sections, given.format, not given.out and sheet.has_colour(io.stderr))
  if given.out then
    return util.write_file(given.out, function(put) put(text) end)
  end
  io.stderr:write(given.format == "table" and "\n" or "", text)
end

---@param given ProfileLine
---@param _ Parser
---@param arguments string[]
---@return integer
function command.run(given, _, arguments)
  check_line(given, arguments)
  local folder = core.scratch_folder()
  local _ <close> = util.finally(function() core.remove_tree(folder) end)
  ---@type ProfileRun
  local run = {
    command = given.command,
    path = given.command[1],
    environment = {},
    folder = core.realpath(folder) or folder,
    gpu = build.first_gpu(),
  }
  prepare(given, run)
  local _ <close> = launch.install(run)
  local ending, problem = launch.run(run)
  if not ending then
    util.warn("cannot run %s%s", problem, how_to_start(run.path))
    return STATUS.not_started
  end
  run.ending = ending
  local profile = read_journals(given, run, ending)
  local sections = util.map(ADDONS, function(addon) return addon.finish(given, run, profile) end)
  deliver(given, profile, sections)
  if ending.status ~= 0 then return ending.status end
  if #profile.failures > 0 then return STATUS.call_failed end
  return util.find(sections, function(section) return section.failed end) and STATUS.addon_failed or 0
end

return command
