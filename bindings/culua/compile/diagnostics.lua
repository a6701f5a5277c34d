-- The compiler's log, cut down to what helps, with the script's own file and line numbers.
local core = require "culua.core"
local inputs = require "culua.inputs"
local source = require "culua.compile.source"

local diagnostics = {}

local MOST_ERRORS = 8

---@class Diagnostic
---@field file? string
---@field line? integer
---@field text string
---@field is_warning boolean

---nvcc's preprocessor and host compiler are gcc, which gives a place as file:line:column.
---@param line string
---@return string? file
---@return string? number
---@return string? text
local function split_place(line)
  local file, number, text = line:match "^(%S.-):(%d+):[%d:]* (%l[%l ]*: .*)"
  if file and not file:find "%(%d+%): " then return file, number, (text:gsub("^fatal ", "")) end
  return line:match "^(%S.-)%((%d+)%): (.*)"
end

local KEYWORDS = { global = "__global__", device = "__device__", host = "__host__", shared = "__shared__" }

---nvcc quotes a line as it was preprocessed. The mark under it no longer fits once the keywords are back.
---@param text string
---@return string
local function with_keywords(text)
  local restored = text:gsub("__attribute__%(%((%l+)%)%)", KEYWORDS)
  return restored == text and text or (restored:gsub("\n *%^%f[\n%z]", ""))
end

---@param log string
---@return Diagnostic[]
local function parse(log)
  local list, current = {}, nil
  for line in log:gmatch "[^\n]+" do
    -- ptxas files these under information.
    line = line:gsub("^ptxas info *: ([^:]*Performance Loss)", "ptxas warning : %1")
    local file, number, text = split_place(line)
    local is_noise = line:find "^ptxas info"
      or line:find "^ptxas +%."
      or line:find "^Remark:"
      or line:find "detected in the compilation"
      or line:find "^[Cc]ompilation terminated"
      or line:find "^In file included from"
      or line:find "redefinition for option 'gpu%-name'"
    if is_noise then
      current = nil
    elseif line:find "^%s" then
      if current then current.text = current.text .. "\n" .. line end
    else
      text = (text or line):gsub(" #%d+%-D:", ":"):gsub("^catastrophic ", "")
      current =
        { file = file, line = tonumber(number), text = text, is_warning = text:lower():find "^[%a ]*warning" ~= nil }
      list[#list + 1] = current
    end
  end
  return list
end

---@param file string
---@param line integer
---@param text string the source
---@return string
local function place(file, line, text)
  if file:sub(-#source.STRING_NAME) ~= source.STRING_NAME then return ("%s:%d"):format(inputs.display(file), line) end
  local script, script_line = inputs.find_line(text, line)
  return ("%s:%d"):format(script or source.STRING_NAME, script_line or line)
end

---@param diagnostic Diagnostic
---@param text string
---@return string
local function show(diagnostic, text)
  if not diagnostic.file then return diagnostic.text end
  local body = with_keywords(diagnostic.text):gsub('at line (%d+) of "?([^%s"]*<kernel>)"?', function(line, file)
    return "at " .. place(file, tonumber(line) --[[@as integer]], text)
  end)
  local header = body:match 'open source file "([%l_]+)"'
  if header and core.toolkit_header("cuda/std/" .. header) then
    body = ("%s\n  Device code has <cuda/std/%s>, in the namespace cuda::std."):format(body, header)
  end
  return place(diagnostic.file, diagnostic.line, text) .. ": " .. body
end

---@param diagnostic Diagnostic
---@return boolean
local function is_in_toolkit(diagnostic)
  local file = diagnostic.file or ""
  return core.is_toolkit_header(file) or file:find("/bin/../", 1, true) ~= nil -- as nvcc reaches it
end

---@param log string
---@param text string
---@return string[]
function diagnostics.warnings(log, text)
  local shown = {}
  for _, diagnostic in ipairs(parse(log)) do
    -- A static kernel is never called, a comment's encoding does not matter, and the prelude's macros may be set anew.
    local is_idle = diagnostic.text:find "^warning: function .* never referenced"
      or diagnostic.text:find "^note:"
      or diagnostic.text:find "multibyte character"
      or diagnostic.text:find "redefinition of macro .* of [^\n]*<prelude>"
    if not is_idle and not is_in_toolkit(diagnostic) then shown[#shown + 1] = show(diagnostic, text) end
  end
  return shown
end

local HOST_SIGNS =
  { "%f[%w_]main%s*%(", "<<<", "%f[%w_]cuda[MDEGS]%a+%s*%(", "%f[%w_]cudaFree%s*%(", "std::c[oe][ur][tr]" }
local HOST_HEADERS = " iostream vector string chrono random algorithm fstream sstream iomanip memory numeric map \z
  thread stdexcept unistd.h sys/time.h omp.h cublas_v2.h helper_cuda.h helper_functions.h "

---@param diagnostic Diagnostic
---@return string? what shows that it is about host code
local function host_sign(diagnostic)
  local header = diagnostic.text:match 'open source file "(.-)"'
  if header and HOST_HEADERS:find(" " .. header .. " ", 1, true) then return "#include <" .. header .. ">" end
  for _, sign in ipairs(HOST_SIGNS) do
    local found = diagnostic.text:match("\n.-(" .. sign .. ")")
    if found then return (found:gsub("%s*%($", "")) end
  end
  if diagnostic.text:find "JIT mode" then
    return diagnostic.text:find "variable" and "a variable without __device__" or "a function without __device__"
  end
end

local NEEDS_NVCC = "needs nvcc: leave `compiler` out, and `culua doctor` tells whether it is there"

---@param log string
---@return string? what to do, if an instruction exists only on one chip
local function architecture_hint(log)
  local name, target = log:match "Instruction '(%w+)[^\n]* not supported on %.target '(sm_%w+)'"
  local needed = (name == "wgmma" or name == "setmaxnreg") and "sm_90a" or name == "tcgen05" and "sm_100a"
  if not needed then return nil end
  return ('%s does not exist on %s: it needs flags = "-arch=%s", and a card of that kind'):format(name, target, needed)
end

---@param log string
---@param text string
---@param compiler? string
---@param is_program? boolean
---@return string message
---@return "compile"|"limit" kind
function diagnostics.errors(log, text, compiler, is_program)
  local heading = ("the %s does not compile:\n"):format(is_program and "program" or "kernel")
  local hint = architecture_hint(log)
  if hint then return heading .. hint, "compile" end
  local shown = {}
  for _, diagnostic in ipairs(parse(log)) do
    if diagnostic.text:find "uses too much shared data" then
      local used, most = diagnostic.text:match "%((0x%x+) bytes, (0x%x+) max%)"
      return (
        "the kernel has %d bytes of static shared memory, and at most %d are allowed; use `extern __shared__` "
        .. "and the launch's `shared` for more"
      ):format(tonumber(used) or 0, tonumber(most) or 0),
        "limit"
    end
    local sign = compiler == "nvrtc" and not diagnostic.is_warning and diagnostic.file and host_sign(diagnostic)
    if sign and is_in_toolkit(diagnostic) then
      return (
        "a header brings in host code, which %s. Or include only device-side ones, such as "
        .. "<cub/block/block_reduce.cuh> in place of <cub/cub.cuh>"
      ):format(NEEDS_NVCC),
        "compile"
    elseif sign and #shown == 0 then
      return (
        "%s is host code (%s), which %s. Or put all host code between `#ifndef __CUDACC_RTC__` and `#endif`%s"
      ):format(
        place(diagnostic.file, diagnostic.line, text),
        sign,
        NEEDS_NVCC,
        sign:find "^a function" and ", or if device code calls it, mark it `__host__ __device__`" or ""
      ),
        "compile"
    elseif not diagnostic.is_warning then
      shown[#shown + 1] = #shown < MOST_ERRORS and show(diagnostic, text) or #shown == MOST_ERRORS and "and more" or nil
    end
  end
  local is_explained = log:find "^this kernel needs a GPU" or log:find "^the host code" or log:find "^the program"
  if is_explained or not log:find "error" then return log, "compile" end
  return heading .. table.concat(shown, "\n"), "compile"
end

return diagnostics
