-- From a call's stack to the line of the user's that made it.
local core = require "culua.core"
local inputs = require "culua.inputs"
local util = require "culua.util"

local places = {}

---@class Place
---@field text string "main.cu:12", or else the file of the library or program that made the call
---@field caller string that file's name
---@field is_own boolean the user's code made the call, and no library
---@field file? string
---@field line? integer
---@field kernel? string which the launch is of, if only the stack tells

local BELOW_CALLERS = { "^observer%.so", "^libcupti", "^libcuda%.so", "^libcudart%.so", "^libc%.so", "^libpthread" }
local NOT_THE_USERS = {
  "^/usr/include/",
  "^/usr/lib/gcc/",
  "/include/c%+%+/",
  "/bin/%.%./", -- as nvcc reaches its headers
  "/cuda[%d.-]*/include/",
  "/targets/[^/]*/include/",
  "%.cudafe1%.stub%.c$",
}

---@param text string
---@param patterns string[]
---@return boolean
local function matches_any(text, patterns)
  return util.find(patterns, function(pattern) return text:find(pattern) end) ~= nil
end

---@type table<string, table<integer, SourceLine[]>>
local lines_at = util.memoized(function(file)
  return util.memoized(function(address) return core.source_lines(file, address) end)
end)

---nvcc gives each kernel a host function of the kernel's name and line, which calls a stub named after its symbol.
---@param line SourceLine
---@param stub? string the name of the stub that it may have called
---@return boolean
local function is_kernels_own(line, stub)
  local name = line.name and line.name:match "^[^<]*"
  return name ~= nil and stub ~= nil and stub:find(#name .. name, 1, true) ~= nil
end

---@param path string
---@return boolean
local function is_library(path) return (path:find "%.so$" or path:find "%.so%.[%d.]+$") ~= nil end

---Libraries and interpreters may have line information too, for sources that are not here.
---@param line SourceLine
---@param is_program boolean it is in a program that calls CUDA itself
---@return boolean
local function is_worth_showing(line, is_program)
  if matches_any(line.file, NOT_THE_USERS) then return false end
  return is_program or core.identify(line.file) ~= nil
end

---@param line SourceLine
---@return boolean
local function is_cuda(line) return util.cuda_stem(line.file) ~= nil end

---@param frames { file: string, address: integer }[] from the caller's outwards
---@return SourceLine? line
---@return boolean is_in_caller
---@return string? kernel
local function first_line(frames)
  local stub, kernel
  for _, frame in ipairs(frames) do
    local is_in_caller = frame.file == frames[1].file
    for _, line in ipairs(lines_at[frame.file][frame.address]) do
      if line.name and line.name:find("__device_stub_", 1, true) then
        stub = stub or line.name
      elseif is_kernels_own(line, stub) then
        stub, kernel = nil, line.name
      elseif is_worth_showing(line, not is_library(frame.file) and (is_in_caller or is_cuda(line))) then
        return line, is_in_caller, kernel
      end
    end
  end
  return nil, false, kernel
end

---@param site CallSite
---@return Place
function places.of(site)
  local frames = util.map(
    site.frames,
    function(frame) return frame.file and not matches_any(frame.file:match "[^/]*$", BELOW_CALLERS) and frame or nil end
  )
  local caller = frames[1] and frames[1].file:match "[^/]*$" or "the program"
  local line, is_in_caller, kernel = first_line(frames)
  ---@type Place
  local place = { text = caller, caller = caller, is_own = not is_library(caller), kernel = kernel }
  if not line then return place end
  place.is_own = place.is_own or is_in_caller
  place.file, place.line = line.file, line.line
  place.text = ("%s:%d"):format(inputs.display(line.file), line.line)
  return place
end

---@param site? CallSite
---@return string? "main.cu:12", if the program tells
function places.line_of(site)
  local place = site and places.of(site)
  return place and place.line and place.text or nil
end

local LONGEST_QUOTE = 200

---@param place Place
---@return string? text of its line
function places.quote(place)
  local text = place.file and core.identify(place.file) and util.read_file(place.file)
  local line = text and util.lines_of(text)[place.line]
  return line and #line <= LONGEST_QUOTE and line:gsub("\t", " "):match "^%s*(.*%S)" or nil
end

return places
