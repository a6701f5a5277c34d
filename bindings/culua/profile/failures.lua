-- Which failed calls are errors, and one finding for each mistake behind them.
local causes = require "culua.profile.causes"
local codes = require "culua.profile.codes"
local names = require "culua.profile.names"
local places = require "culua.profile.places"
local util = require "culua.util"

local failures = {}

---@class Finding
---@field place string
---@field file? string
---@field line? integer
---@field source? string the text of that line
---@field call string
---@field kernel? string
---@field error string
---@field code integer
---@field count integer
---@field title string
---@field cause string
---@field remedy string
---@field at number

---@alias Placed { failed: FailedCalls, place: Place, process: ObservedProcess }

local UNLOADING, PEER_ENABLED, NOT_UPDATED, NO_CONTEXT = 4, 704, 910, 201

---@param failed FailedCalls
---@return boolean
local function is_fault(failed) return (codes[failed.result] or {}).is_fault == true end

---Whoever makes such a call, its failure is the answer to a question; or the process is ending.
---@param failed FailedCalls
---@return boolean
local function is_answer(failed)
  local call, result = failed.site.call, failed.result
  if result == UNLOADING or result == PEER_ENABLED or result == NOT_UPDATED then return true end
  if result == NO_CONTEXT and call:find "^cuCtxGet" then return true end
  return (call:find "PointerGetAttribute" or call:find "GetProcAddress" or call:find "GetDriverEntryPoint") ~= nil
end

local WORK = { driver = true, launches = true, copies = true, waits = true, context = true }

---Libraries try things to learn what the GPU can do, and allocators try again with less. Work that fails is lost.
---@param failed FailedCalls
---@param place Place
---@return boolean
local function is_probing(failed, place)
  local call, phase = failed.site.call, failed.site.phase
  if place.is_own then return false end
  if place.caller:find "^libcudnn" and phase == "launches" then return failed.succeeded_later end -- it tunes
  if phase == "allocation" or call:find "Load" then return failed.succeeded_later end
  return not (WORK[phase] or call:find "SetDevice" or call:find "Launch" or call:find "EndCapture")
end

---cudaGetLastError repeats an earlier result. The runtime's calls to the driver fail before its own do.
---@param each Placed
---@param all Placed[] of its process
---@return boolean
local function is_echo(each, all)
  local call = each.failed.site.call
  local function is_source(other)
    local other_call = other.failed.site.call
    if other.failed.result ~= each.failed.result or other_call:find "LastError" then return false end
    return call:find "LastError" or other_call:find "^cuda" and other.place.text == each.place.text
  end
  return (call:find "LastError" or call:find "^cuLibrary") ~= nil and util.find(all, is_source) ~= nil
end

---@param place Place
---@param failed FailedCalls
---@param process ObservedProcess
---@return Finding
local function finding_at(place, failed, process)
  local name, cause, remedy = causes.of(failed, process.devices)
  local call, kernel = failed.site.call:gsub("_%l%w*$", ""):gsub("_v%d$", ""), failed.site.kernel or place.kernel
  local title = call == "cuInit" and "CUDA did not start" or call .. " failed"
  if call:find "Launch%a*Kernel" then
    title = ("the launch of %s never ran"):format(names.brief(kernel or "a kernel"))
  end
  if place.is_own and not place.line then remedy = remedy .. "\nBuild the program with -g to see the line." end
  if place.line and not place.is_own then title = title .. " within " .. place.caller end
  return {
    place = place.text,
    file = place.file,
    line = place.line,
    source = places.quote(place),
    call = call,
    kernel = kernel,
    error = name,
    code = failed.result,
    count = failed.count,
    title = title,
    cause = cause,
    remedy = remedy,
    at = failed.at,
  }
end

---Kernels of a stream run in order, so the first that never finished is the one that was running.
---@param faults Placed[] the calls that returned it, in order
---@return Finding
local function fault_finding(faults)
  local first, process = faults[1], faults[1].process
  local unfinished = util.first(process.unfinished)
  table.sort(unfinished, function(a, b) return a.order < b.order end)
  local culprit = table.remove(unfinished, 1)
  local finding = finding_at(culprit and culprit.site and places.of(culprit.site) or first.place, first.failed, process)
  local calls = 0
  for _, each in ipairs(faults) do
    calls = calls + each.failed.count
  end
  finding.count, finding.kernel = 1, culprit and culprit.shape.kernel
  finding.title = culprit and ("the kernel %s faulted"):format(names.brief(culprit.shape.kernel))
    or "an earlier kernel faulted"
  local others = util.map(unfinished, function(each) return names.brief(each.shape.kernel) end)
  if #others > 0 then
    finding.title = ("%s, or one in another stream did: %s"):format(finding.title, table.concat(others, ", "))
  end
  local later = calls > 1 and (", and %s failed for it too"):format(util.plural(calls - 1, "later call")) or ""
  local where = first.place.line and "at" or "in"
  finding.cause = ("%s\n%s %s %s was first to report it%s."):format(
    finding.cause,
    finding.call,
    where,
    first.place.text,
    later
  )
  return finding
end

---@param process ObservedProcess
---@param add fun(finding: Finding)
---@return integer probes
local function sort_out(process, add)
  ---@type Placed[]
  local all = util.map(
    process.failures,
    function(failed) return { failed = failed, place = places.of(failed.site), process = process } end
  )
  table.sort(all, function(a, b) return a.failed.at < b.failed.at end)
  local faults, probes = {}, 0
  for _, each in ipairs(all) do
    if is_fault(each.failed) then
      table.insert(faults, each)
    elseif is_answer(each.failed) or is_probing(each.failed, each.place) then
      probes = probes + each.failed.count
    elseif not is_echo(each, all) then
      add(finding_at(each.place, each.failed, process))
    end
  end
  if #faults > 0 then add(fault_finding(faults)) end
  return probes
end

---@param processes ObservedProcess[]
---@return Finding[] findings in the order of their first failure
---@return integer probes failed calls that are no error
function failures.find(processes)
  local findings, by_key, probes = {}, {}, 0
  ---@param finding Finding
  local function add(finding)
    local key = ("%s %s %d"):format(finding.place, finding.title, finding.code)
    if by_key[key] then
      by_key[key].count = by_key[key].count + finding.count
    else
      findings[#findings + 1], by_key[key] = finding, finding
    end
  end
  for _, process in ipairs(processes) do
    probes = probes + sort_out(process, add)
  end
  table.sort(findings, function(a, b) return a.at < b.at end)
  return findings, probes
end

---@param process ObservedProcess
---@return boolean
function failures.has_fault(process) return util.find(process.failures, is_fault) ~= nil end

return failures
