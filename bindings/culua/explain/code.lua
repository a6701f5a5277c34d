-- Finds the instructions of the very code that ran, and their source lines.
local core = require "culua.core"
local disassembly = require "culua.compile.disassembly"
local places = require "culua.explain.places"
local util = require "culua.util"

local code = {}

---@class Step one instruction, and what was seen of it
---@field offset integer
---@field text string its predicate, opcode and operands
---@field waits integer a bit for each scoreboard that it waits for
---@field sets integer the same for those that it holds until it is done
---@field target? integer the offset that it may go to
---@field place? integer in its kernel's `places`
---@field counts? Counts
---@field stalls? table<string, integer> samples, by NVIDIA's reasons

---@class Listed a kernel's disassembly, on its way
---@field code string
---@field compilation Compilation
---@field build? Build

---@type table<Module, table<string, Listed>> weak
local by_module = setmetatable({}, { __mode = "k" })

---@param cubin string
---@param symbol string
---@param build? Build
---@return Listed?
local function start(cubin, symbol, build)
  local bytes, number = core.kernel_code(cubin, symbol)
  if not bytes then return nil end
  return { code = bytes, compilation = disassembly.start(cubin, core.properties().arch, number), build = build }
end

---Starts to disassemble, so that it goes on while the device measures. Where the module has a source, that is
---compiled again for its lines.
---@param module Module
---@param symbol string
---@return Listed?
function code.start(module, symbol)
  local build, known = module.build, by_module[module] or {}
  by_module[module] = known
  if known[symbol] then return known[symbol] end
  local cubin = build.job.is_binary and module.image:bytes() or disassembly.with_lines(build)
  known[symbol] = cubin and start(cubin, symbol, build)
  return known[symbol]
end

---@param symbol string
---@param cubin string that ran
---@param modules Module[] that it may have come from
---@return Listed?
function code.find(symbol, cubin, modules)
  local wanted = core.kernel_code(cubin, symbol)
  for _, module in ipairs(modules) do
    local listed = code.start(module, symbol)
    if listed and listed.code == wanted then return listed end
  end
  return start(cubin, symbol)
end

local NO_SCOREBOARD = 7

---From Volta on, the compiler's orders to the scheduler are in the upper bits of each instruction.
---@param instruction Disassembled
---@return Step
local function step_of(instruction)
  local high, sets = instruction.high, 0
  for _, scoreboard in ipairs { high >> 46 & 7, high >> 49 & 7 } do
    if scoreboard ~= NO_SCOREBOARD then sets = sets | 1 << scoreboard end
  end
  local text = instruction.text:match "%*/%s*(.-)%s*;$"
  return { offset = instruction.offset, text = text, waits = high >> 52 & 63, sets = sets }
end

---@param listed Listed
---@param symbol string
---@return Step[]
---@return SourcePlace[]
function code.read(listed, symbol)
  local instructions = disassembly.read(disassembly.wait(listed.compilation)[symbol] or "")
  local place_of, offsets, list = places.in_kernel(listed.build), {}, {}
  local numbers = util.memoized(function(place)
    list[#list + 1] = place
    return #list
  end)
  for _, instruction in ipairs(instructions) do
    for _, label in ipairs(instruction.labels) do
      offsets[label] = instruction.offset
    end
  end
  local steps = util.map(instructions, function(instruction)
    local step = step_of(instruction)
    step.target = offsets[step.text:match "`%((.-)%)"]
    step.place = instruction.file and numbers[place_of(instruction.file, instruction.line)]
    return step
  end)
  return steps, list
end

return code
