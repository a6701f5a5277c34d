-- Why a call failed: from its arguments where they tell, and otherwise from its error code.
local codes = require "culua.profile.codes"
local units = require "culua.units"
local util = require "culua.util"

local causes = {}

---@alias Facts table<string, string> what host/observer/facts.c noted
---@alias Diagnosis fun(facts: Facts, call: string, devices: ObservedDevice[]): string?, string? cause and remedy

local DEFAULT_SHARED = 48 * 1024
local MOST_GRID, MOST_BLOCK_Z = { 0x7fffffff, 65535, 65535 }, 64 -- on every GPU that CUDA 12 knows

---@param text? string
---@return number
local function number(text) return tonumber(text or "") or 0 end

---@param text? string
---@return integer[] sides three, or none
local function extent_of(text)
  return util.map({ (text or ""):match "(%d+)x(%d+)x(%d+)" }, function(side) return math.tointeger(tonumber(side)) end)
end

---@param bytes number
---@return string
local function size_text(bytes) return bytes < 1e9 and ("%.0f bytes"):format(bytes) or units.size(bytes) end

---@type Diagnosis
local function launch_shape(facts, _, devices)
  local grid, block, device = extent_of(facts.grid), extent_of(facts.block), devices[1]
  if not (grid[3] and block[3] and device) then return end
  local threads, shared = 1.0 * block[1] * block[2] * block[3], number(facts.shared)
  if threads == 0 then
    return ("Its block is %s, which has no threads."):format(facts.block), "Give each side at least 1."
  end
  if util.index_of(grid, 0) then
    return ("Its grid is %s, which has no blocks."):format(facts.grid),
      "Round up, as in (n + block - 1) / block, and skip the launch when n is 0."
  end
  if threads > device.most_threads then
    local sides = threads > block[1] and (" (%s)"):format(units.extent(block)) or ""
    return ("Its block has %.0f threads%s, and at most %d are allowed."):format(threads, sides, device.most_threads),
      "Use smaller blocks and more of them. The grid comes first in <<<grid, block>>>."
  end
  if block[3] > MOST_BLOCK_Z then
    return ("Its block is %s, and z may be at most %d."):format(facts.block, MOST_BLOCK_Z), "Put the long side in x."
  end
  for axis, name in ipairs { "x", "y", "z" } do
    if grid[axis] > MOST_GRID[axis] then
      return ("Its grid is %s, and %s may be at most %d."):format(facts.grid, name, MOST_GRID[axis]),
        axis == 1 and "Check for a negative size." or "Put the long side in x, or loop over it in the kernel."
    end
  end
  if shared > device.most_shared then
    return ("It asks for %s of shared memory, and a block can have %d."):format(size_text(shared), device.most_shared),
      "Use smaller tiles. The third argument of <<< >>> is in bytes, for one block."
  end
  if shared > DEFAULT_SHARED then
    return ("It asks for %d bytes of shared memory, and a kernel gets only %d unless it opts in."):format(
      shared,
      DEFAULT_SHARED
    ),
      ("First call cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, %d)."):format(shared)
  end
  return ("This kernel cannot have a block of %s with %d bytes of dynamic shared memory."):format(
    units.extent(block),
    shared
  ),
    "Check its __launch_bounds__, its cluster, and its static shared memory, which counts towards the limit."
end

---What each cudaMemcpyKind wants its destination and its source to be.
local DIRECTIONS = {
  ["0"] = { name = "cudaMemcpyHostToHost", to = "host", from = "host" },
  ["1"] = { name = "cudaMemcpyHostToDevice", to = "device", from = "host" },
  ["2"] = { name = "cudaMemcpyDeviceToHost", to = "host", from = "device" },
  ["3"] = { name = "cudaMemcpyDeviceToDevice", to = "device", from = "device" },
}
local ENDS = { { key = "to", name = "destination" }, { key = "from", name = "source" } }

---@param facts Facts
---@param call string
---@return { name: string, to: string, from?: string }?
local function direction_of(facts, call)
  if call:find "^cudaMemset" then return { name = call, to = "device" } end
  local from, to = call:match "^cuMemcpy([HD])to([HD])"
  if not from then return DIRECTIONS[facts.direction] end
  return { name = call, to = to == "H" and "host" or "device", from = from == "H" and "host" or "device" }
end

---@type Diagnosis
local function null_end(facts)
  local null = util.find(ENDS, function(each) return facts[each.key] == "null" end)
  if null then return ("Its %s is null."):format(null.name), "Allocate it first, and check that this succeeded." end
end

---@type Diagnosis
local function swapped_ends(facts, call)
  local direction = direction_of(facts, call)
  if not (direction and direction.from) or direction.to == direction.from then return end
  local on_host, on_device = facts.to, facts.from
  if direction.to == "device" then
    on_host, on_device = facts.from, facts.to
  end
  if on_host ~= "device" or on_device ~= "other" and on_device ~= "pinned" then return end
  return ("It says %s, but its destination is in %s memory and its source in %s memory."):format(
    direction.name,
    direction.from,
    direction.to
  ),
    "The destination comes first: swap the two pointers, or reverse the direction."
end

---@type Diagnosis
local function overrun(facts)
  for _, each in ipairs(ENDS) do
    local size, offset = number(facts[each.key .. "_size"]), number(facts[each.key .. "_offset"])
    if size > 0 and number(facts.bytes) > size - offset then
      local rest = offset > 0 and (" left of an allocation of %s"):format(size_text(size)) or ""
      return ("It takes %s, and its %s has only %s%s."):format(
        size_text(number(facts.bytes)),
        each.name,
        size_text(size - offset),
        rest
      ),
        "Both sizes are in bytes: check the count times sizeof, here and where the memory is allocated."
    end
  end
end

---@type Diagnosis
local function wrong_end(facts, call)
  local direction = direction_of(facts, call) or {}
  for _, each in ipairs(ENDS) do
    if direction[each.key] == "device" and facts[each.key] == "other" then
      return ("Its %s is not device memory: it is the host's, or has been freed."):format(each.name),
        "Pass the pointer that cudaMalloc set, and not that pointer's address."
    elseif direction[each.key] == "host" and facts[each.key] == "device" then
      return ("It says %s, but its %s is in device memory."):format(direction.name, each.name),
        "Give the direction in which the bytes go, or cudaMemcpyDefault."
    end
  end
end

---@type Diagnosis
local function bad_release(facts, call)
  local kind, frees_host = facts.pointer, call:find "Host" ~= nil
  if number(facts.pointer_offset) > 0 then
    return ("The pointer is %s into an allocation."):format(size_text(number(facts.pointer_offset))),
      "Free the pointer that was allocated."
  elseif kind == "other" then
    return "The pointer is not from CUDA, or has been freed already.",
      "Free each allocation once, and what is from malloc or new with free or delete."
  elseif kind == (frees_host and "device" or "pinned") then
    return ("The pointer is to %s memory."):format(kind),
      "Free it with " .. (frees_host and "cudaFree." or "cudaFreeHost.")
  end
end

---@type Diagnosis
local function too_much(facts, _, devices)
  if not (facts.free and devices[1]) then return end
  local bytes = number(facts.bytes)
  local is_absurd = bytes >= 2.0 ^ 63
  return ("It asks for %s, and %s of the GPU's %s are free."):format(
    units.size(bytes),
    units.size(number(facts.free)),
    units.size(devices[1].memory)
  ),
    is_absurd and "The size is negative, or has overflowed an int: compute it as a size_t." or codes[2].remedy
end

---@type Diagnosis
local function other_gpu(_, _, devices)
  local device = devices[1]
  if not device then return end
  local arch = ("sm_%d%d"):format(device.major, device.minor)
  return ("The program was built for another GPU, and has no code that an %s can run."):format(arch),
    ("Build it with -arch=%s, or -arch=native."):format(arch)
end

---@type Diagnosis
local function no_such_gpu(facts, _, devices)
  if not (facts.device and devices[1]) then return end
  return ("There is no GPU %s: the driver sees %d, numbered from 0."):format(facts.device, #devices),
    "Choose one below cudaGetDeviceCount. Until then the program stays on the GPU that it had."
end

---@type table<integer, Diagnosis[]>
local DIAGNOSES = {
  [1] = { launch_shape, null_end, swapped_ends, overrun, wrong_end, bad_release },
  [2] = { too_much },
  [9] = { launch_shape },
  [101] = { no_such_gpu },
  [209] = { other_gpu },
}

---@param failed FailedCalls
---@param devices ObservedDevice[]
---@return string error its name
---@return string cause
---@return string remedy
function causes.of(failed, devices)
  local facts, call, code = {}, failed.site.call, codes[failed.result]
  for name, value in (failed.facts or ""):gmatch "([%w_]+)=([^\n]*)" do
    facts[name] = value
  end
  local runtime_name = code and "cudaError" .. code.name
  local name = call:find "^cuda" and runtime_name or facts.name or runtime_name or "error " .. failed.result
  for _, diagnose in ipairs(DIAGNOSES[failed.result] or {}) do
    local cause, remedy = diagnose(facts, call, devices)
    if cause and remedy then return name, cause, remedy end
  end
  if code then return name, code.cause, code.remedy end
  return name,
    ("CUDA says: %s."):format(facts.text or "nothing more"),
    "See this error in the documentation of " .. call .. "."
end

return causes
