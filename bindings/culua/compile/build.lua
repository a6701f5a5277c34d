-- One source on its way through the compiler, and what can be asked about the result.
local core = require "culua.core"
local inputs = require "culua.inputs"
local source = require "culua.compile.source"
local util = require "culua.util"

---@class Descriptions what the source says of each kernel's parameters and each variable's type, by symbol
---@field kernels table<string, CompiledParameter[]>
---@field variables table<string, DescribedType>

---@class Build
---@field job CompileJob
---@field text string
---@field compilation Compilation
---@field info? CompileResult once it has finished
---@field describing? Compilation
---@field types? Descriptions
---@field host_code? { compilation: Compilation, functions: CompiledHostFunction[] }
local Build = {}
Build.__index = Build

---@param job CompileJob
---@param text string
---@return Build
function Build.start(job, text)
  return setmetatable({ job = job, text = text, compilation = core.compile(job, text) }, Build)
end

---@param self Build
---@param compilation Compilation
---@return CompileResult info
---@return string log
local function await(self, compilation)
  local ok, info, log = core.attempt(compilation.wait, compilation)
  if not ok then
    compilation:cancel()
    core.rethrow(info, log)
  end
  if not info.ok and self.job.is_binary then core.raise(inputs.display(self.job.name) .. ": " .. log, "compile") end
  if not info.ok then
    core.raise(require("culua.compile.diagnostics").errors(log, self.text, info.compiler, self.job.program))
  end
  return info, log
end

local warned = {} ---@type table<string, boolean>

---@param log string
---@param text string
local function show_warnings(log, text)
  if not log:find("warning", 1, true) and not log:find("Performance Loss", 1, true) then return end
  for _, warning in ipairs(require("culua.compile.diagnostics").warnings(log, text)) do
    if not warned[warning] then io.stderr:write(warning, "\n") end
    warned[warning] = true
  end
end

---Waits, and raises if the source does not compile. Each warning is shown once, however many variants have it.
---@return CompileResult info
function Build:finish()
  if self.info then return self.info end
  local info, log = await(self, self.compilation)
  show_warnings(log, self.text)
  for _, header in ipairs(info.headers) do
    if not header.is_system then inputs.read(header.path, "header", nil, self.job.include) end
  end
  info.headers = {} -- hundreds, which each variant of a sweep would keep
  self.info = info
  return info
end

---@param result CompileResult of a job that describes
---@return Descriptions
local function by_symbol(result)
  local kernels, variables = {}, {}
  for _, entry in ipairs(result.entries) do
    kernels[entry.symbol] = entry.params
  end
  for _, variable in ipairs(result.variables) do
    variables[variable.symbol] = variable.type
  end
  return { kernels = kernels, variables = variables }
end

---Starts the compile for names and layouts beside the first, for one who knows that they will be asked for.
function Build:describe_ahead()
  self.describing = core.compile(util.merged(self.job, { describe = true }), self.text)
end

---Names and layouts take a second compile, which most scripts never need.
---It leaves out the kernels' code, unless a symbol that is asked for comes about only there.
---@param symbol string of a kernel or a variable
---@return Descriptions
function Build:describe(symbol)
  if self.job.is_binary then return by_symbol(self.info) end
  local function describe(all)
    return self.compilation:again { describe = true, describes_all = all, compiler = self:finish().compiler }
  end
  self.types = self.types or by_symbol((await(self, self.describing or describe(false))))
  if not (self.types.kernels[symbol] or self.types.variables[symbol]) then
    self.types = by_symbol((await(self, describe(true))))
  end
  return self.types
end

---The same source built for the host, which takes nvcc some seconds.
---@return Compilation
---@return CompiledHostFunction[]
function Build:library()
  if self.job.is_binary then util.raise "a binary has no host functions; take them from a module of source" end
  if not self.host_code then
    local compilation = self.compilation:again { library = true }
    self.host_code = { compilation = compilation, functions = await(self, compilation).host_functions }
  end
  return self.host_code.compilation, self.host_code.functions
end

---@param name string
---@return DescribedType
function Build:describe_type(name)
  if self.job.is_binary then util.raise "a binary does not tell its types; take them from a module of source" end
  if name:find "[^%w_:<>,%s*%[%]()+-]" or not name:find "^%s*[%a_:]" then
    util.raise("'%s' is not the name of a type", name)
  end
  local info, log = self.compilation:again({ describe = true, probe = name, compiler = self:finish().compiler }):wait()
  local probe = info.ok and by_symbol(info).kernels.culua_probe
  if not probe or #probe ~= 1 then
    util.raise("the module has no type '%s' (%s)", name, log:match "error: ([^\n]*)" or log)
  end
  ---@cast probe CompiledParameter[]
  local pointer = probe[1].type --[[@as DescribedType]]
  return { parts = pointer.parts, whole = pointer.parts[pointer.whole + 1].of }
end

---@param entry CompiledEntry
---@return { name: string, type: string }[]
function Build:parameters(entry)
  local lacks_names = entry.params[1] and not entry.params[1].spelling
  local described = lacks_names and self:describe(entry.symbol).kernels[entry.symbol]
  local params = table.move(described or entry.params, 1, #entry.params - entry.scratch_pointers, 1, {})
  return util.map(params, function(param) return { name = param.name, type = param.spelling } end)
end

---@param entry CompiledEntry
---@return string
function Build:name_of(entry)
  for _, instance in ipairs(self.info.instances) do
    if instance.text == entry.symbol then return instance.name end
  end
  return entry.name
end

---@param entry CompiledEntry
---@return string
function Build:signature(entry)
  local parameters = util.map(
    self:parameters(entry),
    function(param) return util.declaration(param.type, param.name) end
  )
  return ("%s(%s)"):format(self:name_of(entry), table.concat(parameters, ", "))
end

---@return string
function Build:ptx()
  local text = self.compilation:ptx()
  if text == "" then util.raise("the code from %s is a cubin, and has no PTX", inputs.display(self.job.name)) end
  return text
end

---@return string its name and version
function Build:compiler()
  local info = self:finish()
  return (info.compiler == "nvrtc" and "NVRTC " or "nvcc ") .. info.compiler_version
end

---@param given string|gpu.Source|gpu.Binary
---@param options? gpu.CompileOptions
---@param what string
---@return Build
function Build.of(given, options, what) return Build.start(source.job(given, options, what)) end

return Build
