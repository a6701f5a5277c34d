-- culua [options] [SCRIPT.lua]
local Printer = require "culua.report.printer"
local State = require "culua.script.state"
local core = require "culua.core"
local experiments = require "culua.cli.experiments"
local format = require "culua.report"
local options = require "culua.cli.options"
local outputs = require "culua.outputs"
local script = require "culua.script.run"
local util = require "culua.util"

local command = {}

---@class RunLine the command line, parsed
---@field script string[] and its arguments
---@field e string[]
---@field set string[]
---@field axis string[]
---@field format string
---@field device? string
---@field devices? string
---@field seed? string
---@field timeout? string
---@field out? string
---@field shard? string
---@field split? string
---@field trace? string
---@field i? boolean
---@field overwrite? boolean
---@field resume? boolean
---@field list? boolean
---@field sanitize? boolean
---@field explain? boolean
---@field part? boolean
---@field version? boolean
---@field help? boolean

---@param parser Parser
function command.declare(parser)
  parser:description "Runs a Lua script that compiles, launches and times CUDA kernels. With no script, starts \z
    the REPL, or runs what is piped in. A .cu file is built and run as by `culua profile`."
  parser:usage "Usage: culua [options] [SCRIPT.lua [arguments]]\n       culua FILE.cu [-- ARGUMENTS]\n       culua \z
    profile|compile|doctor|report|compare|rerun|merge ..."
  parser:epilog(
    "Exit status: 0 fine, 1 error, 2 usage, 3 some rows failed, 130 interrupted.\nEach command has its own --help.\n"
      .. "These experiments can be run by name: saxpy, gemm, tensor, clocks, phases, atomics, mcml."
  )
  parser:add_help(false)
  parser
    :argument("script", "The script, or - for standard input, and its arguments; put -- before any that begin with -.")
    :args "*"
    :argname "SCRIPT.lua"
  parser:option("-e", "Run this code first."):argname "CODE":count "*"
  parser:flag("-i", "Start the REPL after the script.")
  options.declare_device(parser)
  parser:option("--set", "Override a gpu.param."):argname "NAME=VALUE":count "*"
  parser
    :option("--axis", "Replace an axis: block=128,256 or 'n=pow2(16,24)' or 'k=range(1,9,2)'.")
    :argname "NAME=VALUES"
    :count "*"
  parser:option("--seed", "The seed of gpu.random, math.random and searches (1)."):argname "N"
  parser:option("--timeout", "Seconds that one run of the work may take."):argname "S"
  options.declare_format(parser, format.NAMES)
  options.declare_output(parser)
  parser:flag("--resume", "Run only the points that --out's file lacks.")
  parser:flag("--list", "List each sweep's points, and run none.")
  parser:option("--devices", "Split each sweep over these GPUs, which run at once."):argname "0,1|all"
  parser:option("--shard", "Run every N-th point; auto takes I and N from Slurm or MPI."):argname "I/N|auto"
  parser:flag("--sanitize", "Find stray accesses, races, reads of unwritten memory and bad barriers.")
  parser:flag("--explain", "Say why the best row of each group takes its time.")
  parser:option("--trace", "Write the script's timeline, for Perfetto."):argname "FILE.json"
  parser:flag("--part", "Be one of the processes of --devices."):hidden(true)
  parser:option("--split", "What --shard auto found, for such a process."):hidden(true)
  parser:flag("-v --version", "Show the version.")
  parser:flag("-h --help", "Show this help, and the script's parameters.")
end

---@param parser Parser
---@param path? string
local function show_help(parser, path)
  util.output(parser:get_help() .. "\n")
  local text, problem = util.read_file(path or "/dev/null")
  if not text then return util.raise("cannot open %s", problem) end
  local params = require("culua.gpu.params").scan(text)
  if #params == 0 then return end
  util.output(("\nParameters of %s, for --set:\n"):format(path))
  util.output(require("culua.report.records").render(params, { "name", "default", "help" }, "table"))
end

---@param list string[]
---@param option string
---@return table<string, string>
local function assignments(list, option)
  local map = {}
  for _, text in ipairs(list) do
    local name, value = text:match "^%s*([^=]-)%s*=(.*)$"
    if not name or name == "" then util.usage("%s takes NAME=VALUE, got '%s'", option, text) end
    map[name] = value
  end
  return map
end

---@param given RunLine
local function check_combination(given)
  if given.resume and not given.out then util.usage "--resume needs --out FILE" end
  if given.resume and given.overwrite then util.usage "--resume and --overwrite exclude each other" end
  if given.device and given.devices then util.usage "--device and --devices exclude each other" end
  if given.trace and (given.sanitize or given.devices) then
    util.usage "--trace cannot be used with --sanitize or --devices"
  end
  if given.explain and (given.sanitize or given.trace) then
    util.usage "--explain cannot be used with --sanitize or --trace"
  end
end

---@param given RunLine
---@return Choices
local function choices_of(given)
  local function convert(...) return require("culua.gpu.params").convert(...) end -- most runs need not load it
  ---@type Choices
  local choices = { list = given.list, sanitize = given.sanitize, explain = given.explain, is_part = given.part }
  choices.sets, choices.axes = assignments(given.set, "--set"), assignments(given.axis, "--axis")
  choices.seed = given.seed and convert(given.seed, 1, "--seed")
  choices.timeout = given.timeout and convert(given.timeout, 0.5, "--timeout")
  if choices.timeout and choices.timeout <= 0 then util.usage "--timeout takes a number of seconds above 0" end
  local split
  if given.shard then
    choices.shard, split = require("culua.cli.shard").apply(given)
  end
  choices.split = split or given.split and core.decode(given.split) or nil
  check_combination(given)
  choices.device, choices.trace_file = options.device(given.device), given.trace
  local path = given.script[1]
  local real_path = path and path ~= "-" and core.realpath(path)
  choices.folder = real_path and util.folder_of(real_path) or nil
  return choices
end

---As `lua` sets it: the script at 0, its arguments above, and the program below.
---@param given RunLine
---@param program string
local function set_arg(given, program)
  local arg = table.move(given.script, 1, #given.script, 0, {})
  arg[arg[0] and -1 or 0] = program
  rawset(_G, "arg", arg)
end

---All are claimed before any is touched.
---@param given RunLine
---@return Journal?
local function open_outputs(given)
  local out, journal = not given.list and given.out, nil
  if out then outputs.claim_results(out) end
  if out and given.part then require("culua.cli.devices").guard_other_parts(out) end
  if given.trace then require("culua.gpu.trace").claim_file(given.trace) end
  if out then
    if given.resume then require("culua.results.merge").collect_parts(out) end
    local mode = given.resume and "resume" or given.overwrite and "overwrite" or "new"
    journal = require("culua.results.journal").open(out, mode)
  end
  if given.trace then require("culua.gpu.trace").begin_file() end
  return journal
end

---@param given RunLine
---@param parser Parser
---@param arguments string[]
---@return integer?
function command.run(given, parser, arguments)
  given.script[1] = given.script[1] and experiments.find(given.script[1])
  local path = given.script[1]
  if given.version then return util.output(("culua %s (%s)\n"):format(core.version, _VERSION)) end
  if given.help then return show_help(parser, path) end
  experiments.check_arguments(given.script)
  if given.part then core.follow_parent() end
  options.adopt(choices_of(given))
  local is_interactive = given.i or not path and #given.e == 0
  if is_interactive and not given.i and not core.terminal_width(io.stdin) then
    is_interactive, path = false, "-" -- as in `lua`, what is piped in is a script
  end
  if format.is_for_programs(given.format) and not is_interactive then outputs.reserve_standard_output() end
  if given.devices and not given.list then return require("culua.cli.devices").run(given) end
  set_arg(given, arguments[0])
  local chunks = util.map(given.e, function(code) return script.load_text(code, "(command line)") end)
  local main = path and script.load_file(path)
  local printer = Printer.new(given.format, { is_quiet = given.part, is_interactive = is_interactive })
  local state = State.new(printer, open_outputs(given))
  return script.run(state, function()
    local function run_chunks()
      for _, chunk in ipairs(chunks) do
        chunk()
      end
      if main then main(table.unpack(given.script, 2)) end
    end
    if is_interactive then
      require("culua.cli.repl.session").run(state, run_chunks)
    else
      run_chunks()
    end
  end)
end

return command
