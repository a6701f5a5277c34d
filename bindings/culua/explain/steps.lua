-- What kind each instruction is, and which one a warp's waiting is to be put down to.
local util = require "culua.util"

local steps = {}

---@class Studied: Step
---@field index integer
---@field opcode string without its modifiers
---@field kind string
---@field counts Counts with 0 for what is missing
---@field share number of its kernel's samples
---@field blame table<string, number> that share, by reason

local KINDS = {}
for kind, opcodes in pairs {
  global = "LDG STG LD ST LDGSTS",
  ["local"] = "LDL STL",
  shared = "LDS STS LDSM STSM",
  atomic = "ATOM ATOMG ATOMS RED REDG",
  texture = "TEX TLD TLD4 TXD SULD SUST",
  shuffle = "SHFL",
  barrier = "BAR",
  branch = "BRA BRX BRXU JMP JMX EXIT RET",
  float = "FADD FMUL FFMA FADD32I FMUL32I FFMA32I HADD2 HMUL2 HFMA2",
  integer = "IADD3 IADD LOP3 SHF LEA ISETP FSETP SEL FSEL FMNMX IMNMX VIMNMX PRMT IABS PLOP3 I2FP F2FP",
  double = "DADD DMUL DFMA DSETP DMNMX",
  special = "MUFU F2F F2I I2F FRND POPC FLO BREV",
  tensor = "HMMA IMMA DMMA QMMA HGMMA IGMMA QGMMA",
} do
  for opcode in opcodes:gmatch "%S+" do
    KINDS[opcode] = kind
  end
end

local IN_MEMORY = { global = true, ["local"] = true, atomic = true, texture = true }
local ZEROS = { __index = function() return 0 end }

---@param step Studied
---@return boolean whether the next instruction can follow it
local function falls_through(step)
  return step.kind ~= "branch" or step.text:find "^@" ~= nil or step.text:find "P%d," ~= nil
end

---@param list Studied[]
---@return table<Studied, Studied[]> those that can come just before each
local function predecessors(list)
  local before, at = util.memoized(function() return {} end), {}
  for _, step in ipairs(list) do
    at[step.offset] = step
  end
  for i, step in ipairs(list) do
    if list[i + 1] and falls_through(step) then table.insert(before[list[i + 1]], step) end
    if at[step.target] and step.opcode ~= "BSSY" then table.insert(before[at[step.target]], step) end
  end
  return before
end

-- A result is seldom asked for further ahead than this.
local LONGEST_WALK = 2000

---Walks back along every path, as far as the instructions that set a scoreboard or the last wait for it.
---@param waiter Studied
---@param bit integer
---@param before table<Studied, Studied[]>
---@param found Studied[]
local function find_setters(waiter, bit, before, found)
  local queue, seen = util.first(before[waiter]), {}
  for i, step in ipairs(queue) do
    if i > LONGEST_WALK then return end
    if not seen[step] then
      seen[step] = true
      if step.sets & bit ~= 0 then found[#found + 1] = step end
      if step.waits & bit == 0 then util.append(queue, before[step]) end
    end
  end
end

---@param step Studied
---@return boolean
local function is_in_memory(step) return IN_MEMORY[step.kind] and step.opcode ~= "ATOMS" or false end

---@param waiter Studied
---@param before table<Studied, Studied[]>
---@param is_long boolean whether it waits for memory, as against shared memory and the special functions
---@return Studied[]
local function producers(waiter, before, is_long)
  local found = {}
  for scoreboard = 0, 5 do
    if waiter.waits >> scoreboard & 1 == 1 then find_setters(waiter, 1 << scoreboard, before, found) end
  end
  return util.map(found, function(step) return is_in_memory(step) == is_long and step or nil end)
end

---@param step Studied
---@param list Studied[]
---@return Studied[] the barrier that it stands behind
local function barrier_before(step, list)
  for i = step.index - 1, math.max(step.index - 4, 1), -1 do
    if list[i].kind == "barrier" then return { list[i] } end
  end
  return {}
end

---@param step Studied
---@return boolean
local function writes_memory(step)
  local is_store = step.kind == "atomic" or step.opcode:find "^S" ~= nil
  return is_store and is_in_memory(step)
end

---Each gets a part by the traffic that it makes.
---@param culprits Studied[]
---@param reason string
---@param share number
local function spread(culprits, reason, share)
  local function weight(step)
    local counts = step.counts
    return math.max(counts.sectors + counts.local_sectors, counts.wavefronts, counts.executed, 1)
  end
  local total = 0
  for _, step in ipairs(culprits) do
    total = total + weight(step)
  end
  for _, step in ipairs(culprits) do
    local part = share * weight(step) / total
    step.blame[reason], step.share = (step.blame[reason] or 0) + part, step.share + part
  end
end

local IN_SHARED_QUEUE = { shared = true, atomic = true, shuffle = true, special = true, barrier = true }

-- A warp that is held for one of these reasons waits for a queue, which all such instructions have filled.
local QUEUES = {
  drain = writes_memory,
  lg_throttle = is_in_memory,
  mio_throttle = function(step) return IN_SHARED_QUEUE[step.kind] or is_in_memory(step) end,
}

---A sample falls on the instruction that is waiting. It is moved to those that are waited for.
---@param list Studied[]
local function blame(list)
  local before, total, queued = predecessors(list), steps.samples(list), {}
  local fillers = util.memoized(function(reason)
    return util.map(list, function(step) return QUEUES[reason](step) and step or nil end)
  end)
  local function culprits_of(step, reason)
    if reason == "barrier" then return barrier_before(step, list) end
    return reason:find "_scoreboard$" and producers(step, before, reason == "long_scoreboard") or {}
  end
  for _, step in ipairs(list) do
    for reason, samples in pairs(step.stalls or {}) do
      if QUEUES[reason] and fillers[reason][1] then
        queued[reason] = (queued[reason] or 0) + samples
      else
        local culprits = culprits_of(step, reason)
        spread(culprits[1] and culprits or { step }, reason, samples / total)
      end
    end
  end
  for reason, samples in pairs(queued) do
    spread(fillers[reason], reason, samples / total)
  end
end

---The compiler's own subroutines have no lines, and take that of their most frequent call.
---@param list Studied[]
local function place_subroutines(list)
  local callers = {}
  for _, step in ipairs(list) do
    local other = step.opcode == "CALL" and step.target and (callers[step.target] or step)
    if other and step.counts.executed >= other.counts.executed then callers[step.target] = step end
  end
  local caller
  for _, step in ipairs(list) do
    caller = callers[step.offset] or caller
    step.place = step.place or caller and caller.place
  end
end

---@param list Step[]
---@return integer
function steps.samples(list)
  local total = 0
  for _, step in ipairs(list) do
    for _, samples in pairs(step.stalls or {}) do
      total = total + samples
    end
  end
  return total
end

---@param list Studied[]
---@param amount fun(step: Studied): number?
---@return number
function steps.sum(list, amount)
  local total = 0
  for i = 1, #list do
    total = total + (amount(list[i]) or 0)
  end
  return total
end

---@param recorded Step[]
---@return Studied[]
function steps.study(recorded)
  local list = util.map(recorded, function(step, index)
    local opcode = step.text:gsub("^@%S+ ", ""):match "^[%w_]*"
    local counts = setmetatable(util.merged(step.counts or {}), ZEROS)
    local more =
      { index = index, opcode = opcode, kind = KINDS[opcode] or "other", counts = counts, share = 0, blame = {} }
    return util.merged(step, more)
  end)
  place_subroutines(list)
  blame(list)
  return list
end

return steps
