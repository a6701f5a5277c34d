-- Modules and their kernels, as scripts see them.
local core = require "culua.core"
local settings = require "culua.settings"
local util = require "culua.util"

---@class KernelFacts
---@field module Module
---@field entry CompiledEntry
---@field signature string
---@field registers integer
---@field shared integer
---@field spills integer
local Facts = {}

local FACT_NAMES = {
  "name",
  "signature",
  "parameters",
  "registers",
  "shared",
  "spills",
  "stack",
  "module",
  "occupancy",
  "ptx",
  "cubin",
  "sass",
}

---@param key string
---@return string|{ name: string, type: string }[]
function Facts:__index(key)
  if key == "signature" then return self.module.build:signature(self.entry) end
  if key == "parameters" then return self.module.build:parameters(self.entry) end
  return util.raise("a kernel has no '%s'%s", key, core.suggest(tostring(key), FACT_NAMES))
end

---@return string
function Facts:__tostring()
  local spills = self.spills > 0 and (", %d bytes spilled"):format(self.spills) or ""
  return ("%s: %d registers, %d bytes shared%s"):format(self.signature, self.registers, self.shared, spills)
end

---@param name string
---@param answer fun(module: Module, entry: CompiledEntry): string
---@return fun(kernel: gpu.Kernel): string
local function kernel_method(name, answer)
  return core.taking(function(kernel)
    if getmetatable(kernel) ~= "kernel" then util.raise("call a method of a kernel with a colon: k:%s()", name) end
    return answer(kernel.module, kernel.entry)
  end, "kernel:" .. name, 0)
end

---@param module Module
---@return string
local function cubin_of(module)
  if settings.device == "cpu" then
    util.raise "the CPU device runs no cubin; `culua compile FILE --sass` shows a GPU's code without one"
  end
  return module.image:bytes()
end

local ptx = kernel_method("ptx", function(module) return module.build:ptx() end)
local cubin = kernel_method("cubin", cubin_of)
local sass = kernel_method("sass", function(module, entry)
  module.listings = module.listings or require("culua.compile.sass").of(module.build, cubin_of(module))
  return module.listings[entry.symbol]
end)

---@class Module: gpu.Module
---@field build Build
---@field image Image
---@field listings? table<string, string> of machine code, by symbol
---@field found_kernels table<CompiledEntry, gpu.Kernel>
---@field found_symbols table<CompiledGlobal, gpu.Buffer>
---@field found_hosts table<string, gpu.HostFunction>
---@field found_types table<string, gpu.Type>
local Module = { __name = "module" }
Module.__index = Module

---@type table<Module, true> weak. Their kernels may run without the script's launching them.
Module.with_host_functions = setmetatable({}, { __mode = "k" })

---@param build Build
---@return Module
function Module.load(build)
  local info = build:finish()
  core.startup() -- so that making the context is not taken for loading
  local start = core.now()
  local image = core.load(build.compilation)
  local timing = { compile = info.seconds, load = core.now() - start, cached = info.cached }
  return setmetatable({
    build = build,
    image = image,
    timing = timing,
    compiler = info.compiler,
    found_kernels = {},
    found_symbols = {},
    found_types = {},
    found_hosts = {},
  }, Module)
end

---The records whose name is `name`, or failing that ends in `::name`. Spaces do not count.
---@generic Compiled: CompiledEntry|CompiledGlobal|CompiledHostFunction
---@param records Compiled[]
---@param name string
---@param name_of fun(record: Compiled): string
---@return integer[]
local function matching(records, name, name_of)
  local wanted, exact, in_scope = name:gsub("%s", ""), {}, {}
  for number, record in ipairs(records) do
    for _, spelling in ipairs { name_of(record), record.name, record.symbol } do
      spelling = spelling:gsub("%s", "")
      local list = spelling == wanted and exact or spelling:sub(-#wanted - 2) == "::" .. wanted and in_scope or {}
      if list[#list] ~= number then list[#list + 1] = number end
    end
  end
  return #exact > 0 and exact or in_scope
end

---@param self Module
---@param name? string
---@return integer
local function kernel_number(self, name)
  local entries = self.build.info.entries
  local function name_of(entry) return self.build:name_of(entry) end
  local numbers = name and matching(entries, name, name_of) or util.map(entries, function(_, number) return number end)
  if #numbers == 1 then return numbers[1] end
  local names = util.map(entries, name_of)
  if self.build.job.is_binary and #entries == 0 then
    util.raise "the binary has no kernel"
  elseif #entries == 0 or (name and name:find "<" and #numbers == 0 and not self.build.job.is_binary) then
    util.raise(
      'the module has no %s; a template must be instantiated, as in { name = "sum<float, 256>" } or '
        .. '{ kernels = { "sum<float, 256>" } }',
      name and "kernel " .. name or "__global__ function"
    )
  elseif not name then
    util.raise("the source has %d kernels, so choose one with { name = ... }: %s", #names, table.concat(names, ", "))
  elseif #numbers == 0 then
    util.raise("the module has no kernel '%s'%s", name, core.suggest(name, names))
  end
  local choices = util.map(
    numbers,
    function(number) return ("\n  %s is %s"):format(entries[number].symbol, self.build:signature(entries[number])) end
  )
  return util.raise("'%s' names %d kernels; give one's symbol instead:%s", name, #numbers, table.concat(choices))
end

---@param self Module
---@param name? string
---@param method string
local function check_call(self, name, method)
  if getmetatable(self) ~= Module then util.raise("call a method of a module with a colon: m:%s(name)", method) end
  if name ~= nil or method ~= "kernel" then util.check_type(name, "the name", "string") end
end

---@param name? string
---@return gpu.Kernel
function Module:kernel(name)
  check_call(self, name, "kernel")
  local number = kernel_number(self, name)
  local entry = self.build.info.entries[number]
  if entry.lacks_types then
    util.raise(
      'the binary does not tell the types of %s; give them, as in { signature = "int n, float *x" }',
      self.build:signature(entry)
    )
  end
  self.found_kernels[entry] = self.found_kernels[entry]
    or core.kernel(
      self.image,
      number,
      setmetatable({
        module = self,
        entry = entry,
        name = self.build:name_of(entry),
        registers = entry.registers,
        shared = entry.shared,
        spills = entry.spills,
        stack = entry.stack,
        occupancy = core.occupancy,
        ptx = ptx,
        cubin = cubin,
        sass = sass,
      }, Facts)
    )
  return self.found_kernels[entry]
end

---@param name string
---@return gpu.Buffer
function Module:symbol(name)
  check_call(self, name, "symbol")
  local globals = self.build.info.globals
  local function name_of(global) return global.name end
  local numbers = matching(globals, name, name_of)
  if #numbers ~= 1 then
    util.raise(
      "the module has %s __device__ or __constant__ variable '%s'%s",
      #numbers == 0 and "no" or "more than one",
      name,
      core.suggest(name, util.map(globals, name_of))
    )
  end
  local global = globals[numbers[1]]
  if not self.found_symbols[global] then
    local description = self.build:describe(global.symbol).variables[global.symbol]
    if not description then util.raise("the compiler does not tell the type of '%s'", name) end
    self.found_symbols[global] = self.image:variable(numbers[1], core.type(description))
  end
  return self.found_symbols[global]
end

---@param name string
---@return gpu.Type
function Module:type(name)
  check_call(self, name, "type")
  self.found_types[name] = self.found_types[name] or core.type(self.build:describe_type(name))
  return self.found_types[name]
end

---@param name string
---@return gpu.HostFunction
function Module:host(name)
  check_call(self, name, "host")
  self.found_hosts[name] = self.found_hosts[name]
    or require("culua.compile.host").find(self.build, self.image, name, matching)
  Module.with_host_functions[self] = true
  return self.found_hosts[name]
end

Module.host = core.taking(Module.host, "module:host", 1)
Module.kernel = core.taking(Module.kernel, "module:kernel", 1)
Module.symbol = core.taking(Module.symbol, "module:symbol", 1)
Module.type = core.taking(Module.type, "module:type", 1)

---@return string
function Module:__tostring()
  local names = util.map(self.build.info.entries, function(entry) return self.build:name_of(entry) end)
  return ("module with %s: %s"):format(util.plural(#names, "kernel"), table.concat(names, ", "))
end

return Module
