-- help(), help(gpu.bench), help(buffer) and help "SweepSpec".
local core = require "culua.core"
local reference = require "culua.cli.reference"
local util = require "culua.util"

local INTRODUCTION = [[
Type Lua. Expressions print their values, locals last, and each entry is waited for. Tab completes names and paths,
Up recalls an entry (Alt-Enter adds a line to it), Ctrl-R searches the history, Ctrl-C stops what is running, and Ctrl-D
leaves. help(gpu.bench) or help(x) tells more about one thing.
]]

---@return string
local function overview()
  local lines, section = { INTRODUCTION }, nil
  for _, topic in ipairs(reference.topics) do
    if topic.params and topic.name:find "^gpu%." then
      if topic.section ~= section then
        lines[#lines + 1], section = topic.section, topic.section
      end
      lines[#lines + 1] = ("  %-16s %s"):format(topic.name, table.concat(topic.text, " "):gsub("%. .*", "."))
    end
  end
  return table.concat(lines, "\n")
end

---@param topic Topic
---@param lines string[]
local function describe(topic, lines)
  lines[#lines + 1] = reference.signature(topic)
  for _, line in ipairs(topic.text) do
    lines[#lines + 1] = "  " .. line
  end
  for _, field in ipairs(topic.fields) do
    lines[#lines + 1] = ("  %-15s %s"):format(field.name, field.text)
  end
  for _, method in ipairs(reference.methods(topic.name:match "%w*$")) do
    lines[#lines + 1] = ("  %-15s %s"):format(method.name:match ":.*" .. "()", table.concat(method.text, " "))
  end
  for _, param in ipairs(topic.params or {}) do
    local options = param:match "gpu%.%w+Options" or param:match "gpu%.%w+Spec"
    if options then
      describe(reference.find(options) --[[@as Topic]], lines)
    end
  end
  if topic.name == "gpu.Kernel" then
    describe(reference.find "gpu.Launch" --[[@as Topic]], lines)
  end
end

---@param subject any
---@return string
local function name_of(subject)
  local owners = { ["gpu."] = gpu, ["Buffer:"] = core.buffer_methods, ["Module:"] = require "culua.compile.module" }
  owners["Capture:"] = require("culua.capture").methods
  for prefix, owner in pairs(owners) do
    for key, value in pairs(owner) do
      if value == subject then return prefix .. key end
    end
  end
  return type(subject) == "string" and subject or reference.class_of(subject) or core.describe(subject)
end

---@param subject any
return function(subject)
  if subject == nil or subject == gpu then return print(overview()) end
  local name, lines = name_of(subject), {}
  local topic = reference.find(name) or reference.find("gpu." .. name)
  if not topic then
    util.raise(
      "there is no help on %s%s",
      name,
      core.suggest(name, util.map(reference.topics, function(each) return each.name end))
    )
  end
  describe(topic --[[@as Topic]], lines)
  print(table.concat(lines, "\n"))
end
