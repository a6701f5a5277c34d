-- Disassembly, with the source's lines.
local core = require "culua.core"
local disassembly = require "culua.compile.disassembly"
local inputs = require "culua.inputs"
local util = require "culua.util"

local sass = {}

---@param instruction Disassembled
---@param sources table<string, string[]>
---@return string?
local function mark_of(instruction, sources)
  local file, line = instruction.file, instruction.line
  if not file then return nil end
  local text = sources[file][line]
  text = text and "  " .. (text:match "^%s*(.*%S)" or "") or ""
  return ("// %s:%d%s"):format(file:match "<kernel>$" or inputs.display(file), line, text)
end

---@param listing string
---@param sources table<string, string[]>
---@return string
local function present(listing, sources)
  local lines, shown = {}, nil
  for _, instruction in ipairs(disassembly.read(listing)) do
    for _, label in ipairs(instruction.labels) do
      lines[#lines + 1] = label .. ":"
    end
    local mark = mark_of(instruction, sources)
    if mark ~= shown then lines[#lines + 1] = mark end
    shown = mark
    lines[#lines + 1] = "  " .. instruction.text:gsub("%*/          ", "*/", 1)
  end
  return table.concat(lines, "\n") .. "\n"
end

---The listing with lines is used only where the code is the same to the last bit.
---@param build Build
---@param cubin string
---@param listings table<string, string>
local function add_line_marks(build, cubin, listings)
  local marked = disassembly.with_lines(build)
  if not marked then return end
  for symbol, listing in pairs(disassembly.wait(disassembly.start(marked, build.info.arch))) do
    if core.kernel_code(marked, symbol) == core.kernel_code(cubin, symbol) then listings[symbol] = listing end
  end
end

---@param build Build
---@param cubin string what was made of it
---@return table<string, string> listings of its functions, by symbol
function sass.of(build, cubin)
  local listings = disassembly.wait(disassembly.start(cubin, build.info.arch))
  local has_marks = util.find(util.sorted_keys(listings), function(symbol) return listings[symbol]:find "//## File" end)
  if not has_marks and not build.job.is_binary then add_line_marks(build, cubin, listings) end
  local sources = disassembly.sources(build)
  for symbol, listing in pairs(listings) do
    listings[symbol] = present(listing, sources)
  end
  return listings
end

return sass
