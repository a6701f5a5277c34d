-- From the compiler's files and lines to those that the user wrote.
local disassembly = require "culua.compile.disassembly"
local inputs = require "culua.inputs"
local source = require "culua.compile.source"
local util = require "culua.util"

local places = {}

---@class SourcePlace
---@field file string
---@field line integer
---@field source? string its text

---@return table<string, string[]> lines of the script and its modules, by their names in messages
local function script_lines()
  return util.memoized(function(name)
    local texts = util.map(inputs.list, function(input) return input.name == name and input.text or nil end)
    -- Pieces of code that were typed share a name.
    return util.lines_of(#texts == 1 and texts[1] or "")
  end)
end

---@param file string
---@param line integer
---@param text? string
---@return SourcePlace
local function place_of(file, line, text) return { file = file, line = line, source = text and text:match "^.*%S" } end

---@return fun(file: string, line: integer): SourcePlace
function places.in_script()
  local scripts = script_lines()
  return function(file, line) return place_of(file, line, scripts[file][line]) end
end

---Searching the script is slow, so a line is first looked for at the same distance as the one before it.
---@param text string a kernel in a string
---@param lines string[] of that
---@return fun(line: integer): SourcePlace
local function string_placer(text, lines)
  local scripts = script_lines()
  local file, found = inputs.find_line(text, (#lines + 1) // 2)
  local shift = found and found - (#lines + 1) // 2
  return function(line)
    local own = lines[line] or ""
    local there = file and scripts[file][line + shift] or ""
    if not (file and there:find(own:match "^%s*(.*)", 1, true)) then
      file, found = inputs.find_line(text, line)
      shift = found and found - line
    end
    return place_of(file or source.STRING_NAME, file and line + shift or line, own)
  end
end

---@param build? Build that the code came from
---@return fun(file: string, line: integer): SourcePlace the same table for the same line
function places.in_kernel(build)
  local sources = disassembly.sources(build)
  local scripts = script_lines()
  local by_file = util.memoized(function(file)
    local is_string = build and not build.job.is_binary and file:sub(-#source.STRING_NAME) == source.STRING_NAME
    if is_string then return util.memoized(string_placer(assert(build).text, sources[file])) end
    local name = inputs.display(file)
    return util.memoized(function(line) return place_of(name, line, sources[file][line] or scripts[name][line]) end)
  end)
  return function(file, line) return by_file[file][line] end
end

return places
