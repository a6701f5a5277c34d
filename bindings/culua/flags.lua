-- Compiler flags as people type them for nvcc, turned into the one word each that NVRTC takes.
local flags = {}

local SHORT_NAMES = {
  ["define-macro"] = "D",
  ["include-path"] = "I",
  ["gpu-architecture"] = "arch",
  ["generate-code"] = "arch",
  gencode = "arch",
  ["ptxas-options"] = "Xptxas",
  ["compiler-options"] = "Xcompiler",
  ["pre-include"] = "include",
  optimize = "O",
  debug = "g",
  ["expt-extended-lambda"] = "extended-lambda",
}
---nvcc's, which concern host code only.
local FOR_HOST = { O = true, g = true, Xcompiler = true, ["expt-relaxed-constexpr"] = true, ["extended-lambda"] = true }

---@class Flag
---@field spelling string up to its value
---@field name string the short one, without dashes
---@field value? string

---A value may hold spaces, so a flag ends only before a dash that is outside quotes.
---@param text string
---@param words string[]
local function split(text, words)
  local masked = text:gsub('%b""', function(quoted) return ("x"):rep(#quoted) end):gsub("%s%f[-]", "\0")
  for first, last in masked:gmatch "()[^%z]+()" do
    words[#words + 1] = text:sub(first, last - 1):match "^%s*(.*%S)"
  end
end

---@param word string
---@return Flag
local function read(word)
  if word:find "^sm_" then return { spelling = "-arch", name = "arch", value = word } end
  local spelling, value = word:match "^(%-[DIU])%s*(.*)"
  if not spelling then
    spelling, value = word:match "^(%-O)(%d)$"
  end
  if not spelling then
    spelling, value = word:match "^([^%s=]*)[%s=]*(.*)"
  end
  local name = spelling:gsub("^%-+", "")
  return { spelling = spelling, name = SHORT_NAMES[name] or name, value = value ~= "" and value or nil }
end

---@param texts string[]
---@return Flag[] without those for host code
function flags.parse(texts)
  local words, list, at = {}, {}, 1
  for _, text in ipairs(texts) do
    split(text, words)
  end
  while words[at] do
    local flag, following = read(words[at]), words[at + 1]
    local takes_flags = flag.name == "Xptxas" or flag.name == "Xcompiler"
    local is_value = following and not following:find "^%-" and (flag.name == "arch" or not following:find "^sm_")
    if not flag.value and following and (takes_flags or is_value) then
      flag.value, at = following, at + 1
    end
    list[#list + 1], at = not FOR_HOST[flag.name] and flag or nil, at + 1
  end
  return list
end

---@param flag Flag
---@return string[] words for NVRTC
function flags.spell(flag)
  if flag.name ~= "Xptxas" then return { flag.spelling .. (flag.value and "=" .. flag.value or "") } end
  local words = {}
  for option in (flag.value or ""):gsub('"', ""):gmatch "[^,]+" do
    words[#words + 1] = "-Xptxas=" .. option
  end
  return words
end

return flags
