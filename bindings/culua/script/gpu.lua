-- Makes the `gpu` table, which gpu/api.lua documents. Most parts are loaded on first use, to keep the start quick.
local core = require "culua.core"
local settings = require "culua.settings"
local util = require "culua.util"

---@param module string
---@param name string
---@return fun(...): ...
local function lazily(module, name)
  return function(...) return require(module)[name](...) end
end

---With --list nothing is compiled unless the script looks at it, so that listing needs no GPU.
---@generic T
---@param make fun(): T
---@return T
local function unless_listing(make)
  if not settings.list then return make() end
  local made
  local function get()
    made = made or make()
    return made
  end
  return setmetatable({}, {
    __call = function(_, ...) return get()(...) end,
    __index = function(_, key)
      if key == "kernel" or key == "host" then
        return function(_, name)
          return unless_listing(function() return get()[key](get(), name) end)
        end
      end
      local value = get()[key]
      return type(value) == "function" and function(_, ...) return value(get(), ...) end or value
    end,
  })
end

---@param source string|gpu.Source|gpu.Binary
---@param options? gpu.CompileOptions
---@param what string
---@return Module
local function load_module(source, options, what)
  return require("culua.compile.module").load(require("culua.compile.build").of(source, options, what))
end

-- The functions that are the same in any run.
local gpu = {
  random = lazily("culua.gpu.random", "buffer"),
  load = lazily("culua.formats", "load"),
  capture = lazily("culua.capture", "open"),
  bench = lazily("culua.gpu.bench", "run"),
  explain = lazily("culua.explain", "run"),
  trace = lazily("culua.gpu.trace", "of"),
  range = lazily("culua.gpu.axes", "range"),
  pow2 = lazily("culua.gpu.axes", "pow2"),
  zip = lazily("culua.gpu.axes", "zip"),
}

for name in ("alloc zeros array pinned expect event stream sync now time loop free_memory limits null"):gmatch "%S+" do
  gpu[name] = core[name]
end

gpu.texture, gpu.surface, gpu.tensor_map = core.texture, core.surface, core.tensor_map

core.buffer_methods.save = lazily("culua.formats", "save")
core.buffer_methods.show = lazily("culua.formats.show", "buffer")

---@param source string|gpu.Source|gpu.Binary
---@param options? gpu.CompileOptions
---@return gpu.Kernel
function gpu.kernel(source, options)
  return unless_listing(
    function() return load_module(source, options, "gpu.kernel"):kernel(options and options.name) end
  )
end

---@param source string|gpu.Source|gpu.Binary
---@param options? gpu.CompileOptions
---@return gpu.Module
function gpu.module(source, options)
  return unless_listing(function() return load_module(source, options, "gpu.module") end)
end

---@param path string
---@return gpu.Source
function gpu.source(path)
  util.check_type(path, "the path", "string")
  return require("culua.compile.source").read(require("culua.inputs").locate(path))
end

---@param path string
---@return gpu.Binary
function gpu.binary(path)
  util.check_type(path, "the path", "string")
  return require("culua.compile.binary").read(require("culua.inputs").locate(path))
end

-- By how many arguments they take. A test holds these against api.lua.
local FUNCTIONS = {
  [0] = "event free_memory now stream sync",
  "binary limits plot source surface sweep time trace zip",
  "array bench capture explain kernel load loop module pow2 table tensor_map texture zeros",
  "alloc expect param pinned random range",
}
local BUFFER_METHODS = { [0] = "bytes free max mean min show sum", "reshape to view write", "copy fill save slice" }

---@param holder table<string, fun(...): ...>
---@param prefix string
---@param arities table<integer, string>
local function limit_arguments(holder, prefix, arities)
  for most, names in pairs(arities) do
    for name in names:gmatch "%S+" do
      holder[name] = core.taking(holder[name], prefix .. name, most)
    end
  end
end

limit_arguments(core.buffer_methods, "b:", BUFFER_METHODS)

local PROPERTIES = { device = core.properties, startup = core.startup }

local Gpu = {}

---@param key string
---@return gpu.Device|Startup
function Gpu:__index(key)
  if PROPERTIES[key] then return PROPERTIES[key]() end
  local names = util.sorted_keys(util.merged(self, PROPERTIES))
  return util.raise("there is no gpu.%s%s", key, core.suggest(tostring(key), names))
end

---@param state State of the run that its parameters, tables and sweeps belong to
---@return gpu
return function(state)
  local made = util.merged(gpu, {
    param = function(...) return require("culua.gpu.params").declare(state, ...) end,
    table = function(...) return require("culua.report.records").print(state.printer, ...) end,
    plot = function(...) return require("culua.report.plot").draw(state.printer, ...) end,
    sweep = function(...) return require("culua.sweep.run").sweep(state, ...) end,
  })
  limit_arguments(made, "gpu.", FUNCTIONS)
  return setmetatable(made, Gpu)
end
