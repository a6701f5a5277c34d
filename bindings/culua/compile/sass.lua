-- Disassembly, with the source's lines.
local core = require "culua.core"
local inputs = require "culua.inputs"
local source = require "culua.compile.source"
local util = require "culua.util"

local sass = {}

local ENCODING = "%s*/%* 0x%x+ %*/"

---@param build Build
---@param cubin string
---@return table<string, string> listings by symbol
local function disassemble(build, cubin)
  local job = source.blank_job "<cubin>"
  job.offline, job.arch, job.cache, job.is_binary, job.disassemble = true, build.info.arch or "", false, true, true
  local info, text = core.compile(job, cubin):wait()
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

---@param listing string
---@return string
local function machine_code(listing)
  local words = {}
  for word in listing:gmatch "/%* (0x%x+) %*/" do
    words[#words + 1] = word
  end
  return table.concat(words)
end

---Lines take a second compile. Its listing is used only where the code is the same to the last bit.
---@param build Build
---@param listings table<string, string>
local function add_line_marks(build, listings)
  local compilation = build.compilation:again { flags = util.append({ "-lineinfo" }, build.job.flags) }
  if not compilation:wait().ok then return end
  for symbol, marked in pairs(disassemble(build, compilation:image())) do
    if machine_code(marked) == machine_code(listings[symbol] or "") then listings[symbol] = marked end
  end
end

---@param build Build
---@return fun(file: string, line: integer): string
local function line_shower(build)
  local lines_of = util.memoized(function(file)
    local is_main = file == build.job.name or file:sub(-#source.STRING_NAME) == source.STRING_NAME
    -- A binary's files may have changed since, or be another machine's.
    local text = not build.job.is_binary and (is_main and build.text or util.read_file(file)) or ""
    local lines = {}
    for line in text:gmatch "([^\n]*)\n?" do
      lines[#lines + 1] = line:match "^%s*(.*%S)" or ""
    end
    return lines
  end)
  return function(file, line)
    local text = lines_of[file][line]
    return ("// %s:%d%s"):format(file:match "<kernel>$" or inputs.display(file), line, text and "  " .. text or "")
  end
end

---@return table<string, boolean> by path; nvcc names the toolkit's files by other paths than NVRTC does
local function toolkit_files()
  return util.memoized(function(file) return core.is_toolkit_header(core.realpath(file) or file) end)
end

---Inlined code has several marks, innermost first. The first that is not in the toolkit is shown.
---@param listing string
---@param show fun(file: string, line: integer): string
---@return string
local function present(listing, show)
  local is_toolkits = toolkit_files()
  local lines, mark, is_users, shown = {}, nil, false, nil
  for line in listing:gmatch "[^\n]+" do
    local file, number = line:match '^%s*//## File "(.-)", line (%d+)'
    local instruction = line:match "^%s*(/%*%x+%*/.*)"
    if file and not is_users then
      mark, is_users = show(file, tonumber(number) --[[@as integer]]), not is_toolkits[file]
    elseif instruction then
      if mark ~= shown then lines[#lines + 1] = mark end
      shown, is_users = mark, false
      lines[#lines + 1] = "  " .. instruction:gsub(ENCODING, ""):gsub("%*/          ", "*/", 1)
    elseif line:find "^%.L%S+:$" or line:find "^%$%S+:$" then
      lines[#lines + 1] = line
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

---@param build Build
---@param cubin string what was made of it
---@return table<string, string> listings of its functions, by symbol
function sass.of(build, cubin)
  local listings = disassemble(build, cubin)
  local has_marks = util.find(util.sorted_keys(listings), function(symbol) return listings[symbol]:find "//## File" end)
  if not has_marks and not build.job.is_binary then add_line_marks(build, listings) end
  local show = line_shower(build)
  for symbol, listing in pairs(listings) do
    listings[symbol] = present(listing, show)
  end
  return listings
end

return sass
