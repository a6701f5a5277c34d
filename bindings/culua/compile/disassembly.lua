-- Runs nvdisasm on a cubin, and reads what it prints.
local core = require "culua.core"
local source = require "culua.compile.source"
local util = require "culua.util"

local disassembly = {}

---@class Disassembled one instruction
---@field offset integer in its kernel
---@field text string as nvdisasm prints it, from the offset on
---@field labels string[] that stand before it
---@field high integer the upper word of its encoding
---@field file? string of the innermost source line that is not the toolkit's, or else of the outermost
---@field line? integer

---@param cubin string
---@param arch? string what it is for, which not every nvdisasm reads
---@param symbol? integer the number of the one kernel that is wanted
---@return Compilation
function disassembly.start(cubin, arch, symbol)
  local job = source.blank_job "<cubin>"
  job.offline, job.arch, job.is_binary, job.disassemble = true, arch or "", true, true
  job.cache, job.flags[1] = symbol ~= nil, symbol and "--cuda-function-index=" .. symbol
  return core.compile(job, cubin)
end

---@param started Compilation
---@return table<string, string> listings by symbol
function disassembly.wait(started)
  local info, text = started:wait()
  if not info.ok then util.raise("%s", text) end
  local listings, symbol, lines = {}, nil, {}
  for line in (text .. "\n//-- end"):gmatch "[^\n]+" do
    if line:find "^//%-%-" then
      if symbol then listings[symbol] = table.concat(lines, "\n") end
      symbol, lines = line:match " %.text%.(%S+)", {}
    else
      lines[#lines + 1] = line
    end
  end
  return listings
end

---Lines take a second compile, whose code may differ.
---@param build Build
---@return string? cubin
function disassembly.with_lines(build)
  local compilation = build.compilation:again { flags = util.append({ "-lineinfo" }, build.job.flags) }
  return compilation:wait().ok and compilation:image() or nil
end

---@return table<string, boolean> by path; nvcc names the toolkit's files by other paths than NVRTC does
local function toolkit_files()
  return util.memoized(function(file) return core.is_toolkit_header(core.realpath(file) or file) end)
end

---Inlined code has several marks, innermost first. The compiler's own subroutines have none.
---@param listing string of one kernel
---@return Disassembled[]
function disassembly.read(listing)
  local is_toolkits = toolkit_files()
  local list, labels, file, line, is_users = {}, {}, nil, nil, false
  for text in listing:gmatch "[^\n]+" do
    local instruction, offset = text:match "^%s*(/%*(%x+)%*/.-;)"
    local marked_file, marked_line = text:match '^%s*//## File "(.-)", line (%d+)'
    if instruction then
      list[#list + 1] = { offset = tonumber(offset, 16), text = instruction, labels = labels, file = file, line = line }
      labels, is_users = {}, false
    elseif marked_file and not is_users then
      file, line, is_users = marked_file, tonumber(marked_line), not is_toolkits[marked_file]
    elseif text:find "^%s*/%* 0x" then
      list[#list].high = tonumber(text:match "0x%x+")
    elseif text:find "^%.L%S+:$" then
      labels[#labels + 1] = text:sub(1, -2)
    elseif text:find "^%$%S+:$" then
      labels[#labels + 1], file, line = text:sub(1, -2), nil, nil
    end
  end
  return list
end

---@param build? Build that the code came from
---@return table<string, string[]> lines of each file that its marks may name, as far as they can be read
function disassembly.sources(build)
  return util.memoized(function(file)
    local is_main = build and (file == build.job.name or file:sub(-#source.STRING_NAME) == source.STRING_NAME)
    -- A binary's files may have changed since, or be another machine's.
    local text = build and not build.job.is_binary and (is_main and build.text or util.read_file(file)) or ""
    return util.lines_of(text)
  end)
end

return disassembly
