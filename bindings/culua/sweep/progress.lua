-- A progress bar with the time left, on a terminal's standard error.
local core = require "culua.core"

---@class Progress
---@field name string
---@field total? integer
---@field seconds? number the budget, if it is one of time
---@field done integer
---@field began number
---@field drawn_at number
---@field width? integer
---@field is_drawn? boolean
local Progress = {}
Progress.__index = Progress

local REDRAW_SECONDS, BAR_WIDTH = 0.1, 24

---@param name string
---@param total? integer
---@param seconds? number
---@return Progress
function Progress.new(name, total, seconds)
  local now = core.now()
  local width = os.getenv "TERM" ~= "dumb" and core.terminal_width(io.stderr) or nil
  return setmetatable(
    { name = name, total = total, seconds = seconds, done = 0, began = now, drawn_at = now, width = width },
    Progress
  )
end

function Progress:advance()
  self.done = self.done + 1
  local now = self.width and core.now()
  if not now or now - self.drawn_at < REDRAW_SECONDS then return end
  local spent = now - self.began
  local share = math.min(math.max(self.done / (self.total or math.huge), spent / (self.seconds or math.huge)), 1)
  local filled, left = math.floor(share * BAR_WIDTH), math.ceil(spent / share - spent)
  local text = ("[%s%s] %d%s, %d:%02d left  %s"):format(
    ("#"):rep(filled),
    ("-"):rep(BAR_WIDTH - filled),
    self.done,
    self.total and "/" .. self.total or "",
    left // 60,
    left % 60,
    (self.name:gsub("[^\32-\126]", ""))
  )
  -- The cursor goes back, so that anything the script prints takes the bar's place.
  io.stderr:write("\27[K", text:sub(1, self.width - 1), "\r")
  self.drawn_at, self.is_drawn = now, true
end

function Progress:__close()
  if self.is_drawn then io.stderr:write "\27[K" end
end

return Progress
