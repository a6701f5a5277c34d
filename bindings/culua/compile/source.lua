-- From a source and the options of gpu.kernel to a job for the compiler.
local binary = require "culua.compile.binary"
local architectures = require "culua.compile.architectures"
local core = require "culua.core"
local flags = require "culua.compile.flags"
local inputs = require "culua.inputs"
local settings = require "culua.settings"
local util = require "culua.util"

local source = {}

---What the compiler calls a source that is a Lua string.
source.STRING_NAME = "<kernel>"

local LARGEST_SOURCE = 64 << 20

-- Nsight Compute sets this in what it runs.
local IS_UNDER_NCU = os.getenv "NV_COMPUTE_PROFILER_PERFWORKS_DIR" ~= nil

---@return boolean whether a tool will tell of the code by its lines
local function needs_lines() return settings.sanitize or IS_UNDER_NCU end

local File = { __name = "source" }
function File:__tostring() return self.text end

---@param text string
---@param name string
---@return string
local function clean(text, name)
  if #text > LARGEST_SOURCE then util.raise("%s is larger than the limit of 64 MiB", name) end
  if text:find("\0", 1, true) then
    util.raise("%s holds NUL bytes, as a binary or UTF-16 file does; save it as UTF-8", name)
  end
  text = util.without_bom(text)
  return text:find("\r", 1, true) and text:gsub("\r\n?", "\n") or text
end

---@param path string as it is to be opened
---@return gpu.Source
function source.read(path)
  if binary.has_suffix(path) then util.raise("%s is no CUDA source; use gpu.binary", inputs.display(path)) end
  local resolved = inputs.follow(path) or path
  local text, problem = inputs.read(inputs.display(path), "source")
  if not text then util.raise("cannot read %s", problem) end
  return setmetatable({
    path = resolved,
    text = clean(text --[[@as string]], path),
  }, File)
end

---@param folder string
---@param job CompileJob
local function add_include(folder, job)
  local path, is_folder = inputs.follow(inputs.locate(folder))
  if not settings.root and not (path and is_folder) then
    util.raise("the include folder %s does not exist", inputs.locate(folder))
  end
  job.include[#job.include + 1] = path
end

---Defines and folders mean the same in `flags` as in their own options.
---@param flag Flag
---@param job CompileJob
local function add_flag(flag, job)
  local value = flag.value or ""
  local macro, body = value:match "^([%a_][^=]*)=?(.*)"
  if flag.name == "D" and macro then
    table.insert(job.defines, { macro, value:find "=" and body or "1" })
  elseif flag.name == "U" then
    job.defines = util.map(job.defines, function(define) return define[1] ~= value and define or nil end)
    util.append(job.flags, flags.spell(flag))
  elseif flag.name == "I" and flag.value then
    add_include(value, job)
  elseif flag.name == "include" and flag.value then
    job.first_headers = util.append(job.first_headers or {}, { inputs.follow(inputs.locate(value)) or value })
  elseif flag.name == "L" and flag.value then
    job.link_flags = util.append(job.link_flags or {}, { "-L" .. (inputs.follow(inputs.locate(value)) or value) })
  else
    local list = flags.list_of(flag)
    job[list] = util.append(job[list] or {}, flags.spell(flag))
  end
end

---@param list Flag[]
---@param job CompileJob
local function add_flags(list, job)
  local for_architecture = {}
  for _, flag in ipairs(list) do
    if architectures.concern(flag) then
      table.insert(for_architecture, flag)
    else
      add_flag(flag, job)
    end
  end
  architectures.apply(for_architecture, job)
end

---Asserts, the sanitizer and ncu take their line numbers from the compiler, so it is told the script's.
---Otherwise it is not, or editing the lines above a kernel would miss the cache.
---@param text string
---@return string
local function with_script_lines(text)
  local assert_at = text:find "%f[%w_]assert%s*%("
  if not assert_at and not needs_lines() then return text end
  local _, lines_before = text:sub(1, assert_at or #text // 2):gsub("\n", "")
  local file, line = inputs.find_line(text, lines_before + 1)
  if not file or line <= lines_before then return require("culua.compile.template").with_script_lines(text) end
  return ("#line %d %q\n%s"):format(line - lines_before, file, text)
end

---The compiler runs in a folder of its own, where ncu would look for the script.
---@param text string
---@return string
local function with_absolute_script(text)
  local line, name, rest = text:match '^#line (%d+) "(.-)"\n(.*)'
  local path = name and core.realpath(name)
  return path and ("#line %s %q\n%s"):format(line, path, rest) or text
end

---@param name string
---@return CompileJob
function source.blank_job(name)
  return { name = name, defines = {}, include = {}, flags = {}, instances = {}, cache = true }
end

---@param given string|gpu.Source
---@param what string the function that was called
---@return string text
---@return string name
local function text_and_name(given, what)
  if getmetatable(given) == File then return given.text, given.path end
  util.check_type(given, what .. "'s source", "string")
  ---@cast given string
  if given:find "^[^\n;{]*%.cuh?$" then
    util.raise("%s takes source text; for a file, pass gpu.source(%q)", what, given)
  end
  if not given:find "[\n;{]" and binary.has_suffix(given) then
    util.raise("%s takes source text; for a compiled file, pass gpu.binary(%q)", what, given)
  end
  local text = with_script_lines(clean(given, "the source"))
  if IS_UNDER_NCU then text = with_absolute_script(text) end
  return text, text:find("include", 1, true) and inputs.locate(source.STRING_NAME) or source.STRING_NAME
end

---@param file gpu.Binary
---@param options gpu.CompileOptions
---@return CompileJob job
---@return string bytes
local function binary_job(file, options)
  local job = source.blank_job(file.path)
  binary.fill_job(options, job)
  return job, file.bytes
end

local OPTIONS = { "name", "defines", "include", "flags", "kernels", "cache", "compiler", "signature" }

---@param given string|gpu.Source|gpu.Binary
---@param options? gpu.CompileOptions
---@param what string the function that was called
---@return CompileJob job
---@return string text
function source.job(given, options, what)
  core.check_options(options, what, OPTIONS)
  options = options or {}
  if options.name ~= nil then util.check_type(options.name, "name", "string") end
  if binary.is(given) then return binary_job(given --[[@as gpu.Binary]], options) end
  if options.signature ~= nil then util.raise "signature is for a gpu.binary; a source has its own types" end
  local text, file_name = text_and_name(given --[[@as string|gpu.Source]], what)
  local job = source.blank_job(file_name)
  job.cache = options.cache ~= false
  if options.compiler ~= nil then
    job.compiler = util.check_choice(options.compiler, "compiler", { "nvrtc", "nvcc" })
  end
  if options.defines then require("culua.compile.defines").add(options.defines, text, job) end
  for _, folder in ipairs(util.check_strings(options.include, "include")) do
    add_include(folder, job)
  end
  add_flags(flags.parse(util.check_strings(options.flags, "flags")), job)
  job.watch = settings.sanitize
  if needs_lines() then table.insert(job.flags, "-lineinfo") end
  for _, name in ipairs { options.name or "", table.unpack(util.check_strings(options.kernels, "kernels")) } do
    if name:find "<" and not util.index_of(job.instances, name) then table.insert(job.instances, name) end
  end
  return job, text
end

return source
