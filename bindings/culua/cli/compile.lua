-- culua compile FILE.cu
local Build = require "culua.compile.build"
local binary = require "culua.compile.binary"
local core = require "culua.core"
local options = require "culua.cli.options"
local records = require "culua.report.records"
local sass = require "culua.compile.sass"
local source = require "culua.compile.source"
local util = require "culua.util"

local command = {}

---@class CompileLine: CompilerLine the command line, parsed
---@field file string
---@field compiler? string
---@field kernel string[]
---@field ptx? boolean
---@field sass? boolean
---@field format string

---@param parser Parser
function command.declare(parser)
  parser:description "Compiles a CUDA file, and shows each kernel's signature, registers, shared memory and spills. \z
    Needs no GPU."
  parser:argument("file", "The source, or a .cubin, .fatbin or .ptx file."):argname "FILE.cu"
  options.declare_compiler(parser, "The architecture: by default that of the flags, or sm_90.")
  parser:option("--kernel", "Instantiate a template, such as 'sum<float, 256>'."):argname "NAME":count "*"
  parser:option("--compiler", "By default NVRTC, or nvcc if the source needs it."):argname "nvrtc|nvcc"
  parser:flag("--ptx", "Print the PTX instead.")
  parser:flag("--sass", "Print the machine code instead, with the source's lines.")
  options.declare_format(parser, { "table", "md", "csv", "json" })
  options.tolerate_device(parser)
end

---@param build Build
local function print_machine_code(build)
  local listings = sass.of(build, build.compilation:image())
  local names = {}
  for _, entry in ipairs(build.info.entries) do
    names[entry.symbol] = build:name_of(entry)
  end
  local parts = util.map(
    util.sorted_keys(listings),
    function(symbol) return ("%s:\n%s"):format(names[symbol] or symbol, listings[symbol]) end
  )
  util.output(table.concat(parts, "\n"))
end

---@param given CompileLine
function command.run(given)
  if given.ptx and given.sass then util.usage "give --ptx or --sass, not both" end
  local compile_options = options.compile_options(given)
  compile_options.kernels, compile_options.compiler = given.kernel, given.compiler
  local file = (binary.has_suffix(given.file) and binary or source).read(given.file)
  local job, text = source.job(file, compile_options, "culua compile")
  job.offline, job.arch, job.device_arch = true, job.arch or given.arch or "sm_90", given.arch
  local build = Build.start(job, text)
  if not (given.ptx or given.sass or job.is_binary) then build:describe_ahead() end
  local entries = build:finish().entries
  if given.ptx then return util.output(build:ptx()) end
  if #entries == 0 then
    core.raise(given.file .. " has no kernel; instantiate a template with --kernel 'name<arguments>'")
  end
  if given.sass then return print_machine_code(build) end
  local rows = util.map(entries, function(entry) return util.merged(entry, { kernel = build:signature(entry) }) end)
  local compiler = job.is_binary and "" or ", " .. build:compiler()
  local heading = { ("%s for %s%s; sizes in bytes"):format(given.file, build.info.arch or job.arch, compiler) }
  util.output(records.render(rows, { "kernel", "registers", "shared", "stack", "spills" }, given.format, heading))
end

return command
