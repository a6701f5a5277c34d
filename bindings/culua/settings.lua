-- What the command line chose. It is fixed once, before a script starts. What changes after that is a State.
local core = require "culua.core"

---@alias Shard { index: integer, count: integer }

---@class Choices what is left out keeps its default
---@field device? integer|"cpu"
---@field seed? integer
---@field sets? table<string, string> `--set` values, as typed
---@field axes? table<string, string> `--axis` values, as typed
---@field timeout? number
---@field list? boolean
---@field shard? Shard
---@field split? Split what `--shard auto` made the shard from
---@field is_part? boolean one of the processes of --devices
---@field sanitize? boolean
---@field explain? boolean
---@field trace_file? string
---@field folder? string the script's, absolute
---@field root? string where `culua rerun` has unpacked the files that had absolute paths

---@class Settings: Choices
---@field device integer|"cpu"
---@field seed integer
---@field sets table<string, string>
---@field axes table<string, string>
---@field folder string
local settings = { device = 0, seed = 1, sets = {}, axes = {}, folder = core.realpath "." or "." }

local is_fixed = false

---@param choices Choices
function settings.fix(choices)
  assert(not is_fixed, "the settings are fixed already")
  is_fixed = true
  for name, value in pairs(choices) do
    settings[name] = value
  end
end

---@type Settings
local read_only = setmetatable({}, {
  __index = settings,
  __newindex = function(_, name) error(("the setting %s cannot be changed"):format(name), 2) end,
})

return read_only
