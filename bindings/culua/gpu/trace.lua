-- gpu.trace and --trace: the profiler's view, its summary, and its file for Perfetto.
local core = require "culua.core"
local outputs = require "culua.outputs"
local settings = require "culua.settings"
local units = require "culua.units"
local util = require "culua.util"

local trace = {}

---@class Trace: gpu.Trace
local Trace = { __name = "trace" }
Trace.__index = Trace

---The lists that are being filled: traces may be nested, and --trace encloses them all.
---@type gpu.TraceRecord[][]
local open = {}
local file_generation ---@type integer?

---Hands the device's new records to every open list. The innermost gets the originals.
function trace.collect()
  local records = core.take_trace()
  for depth, list in ipairs(open) do
    util.append(list, depth == #open and records or util.map(records, function(each) return util.merged(each) end))
  end
end

---@param _ Closable
---@param problem Problem what the traced work has raised, which no failure here must replace
local function end_trace(_, problem)
  local collected, late_problem, late_kind = core.attempt(trace.collect)
  open[#open] = nil
  if #open == 0 then core.trace(false) end
  if not collected and (problem == nil or late_kind == "interrupt") then core.rethrow(late_problem, late_kind) end
end

---@param work fun()
---@return Trace
function trace.of(work)
  util.check_type(work, "gpu.trace's argument", "function")
  core.properties()
  if #open > 0 then
    trace.collect()
  else
    core.trace(true)
  end
  local records, generation = {}, core.generation()
  open[#open + 1] = records
  do
    local _ <close> = setmetatable({}, { __close = end_trace })
    work()
  end
  if generation ~= core.generation() then util.raise "part of the trace was lost with the device, after a fault" end
  local origin = records[1] and records[1].start
  for _, record in ipairs(records) do
    record.start = record.start - origin
  end
  return setmetatable(records, Trace)
end

---@return { name: string, count: integer, total: number, median: number, share: number }[] rows
---@return number seconds
function Trace:summary()
  if getmetatable(self) ~= Trace then util.raise "call a method of a trace with a colon: trace:summary()" end
  local rows, by_name, gaps, busy_until = {}, {}, {}, 0
  for _, record in ipairs(self) do
    if not by_name[record.name] then
      by_name[record.name] = {}
      rows[#rows + 1] = { name = record.name }
    end
    table.insert(by_name[record.name], record.duration)
    if record.start > busy_until then gaps[#gaps + 1] = record.start - busy_until end
    busy_until = math.max(busy_until, record.start + record.duration)
  end
  local function complete(row, durations)
    local summary = core.summarize(durations)
    row.count, row.total, row.median = summary.n, summary.mean * summary.n, summary.median
    row.share = row.total / busy_until
    return row
  end
  for _, row in ipairs(rows) do
    complete(row, by_name[row.name])
  end
  table.sort(rows, function(a, b) return a.total > b.total end)
  if #gaps > 0 then rows[#rows + 1] = complete({ name = "(idle)" }, gaps) end
  return rows, busy_until
end

---@return string
function Trace:__tostring()
  local rows, span = self:summary()
  if #rows == 0 then return "an empty trace" end
  for _, row in ipairs(rows) do
    row.share = 100 * row.share
  end
  local columns = { "name", "count", { "total", unit = "s" }, { "median", unit = "s" }, { "share", format = "%.1f%%" } }
  local heading = { ("%s over %s"):format(util.plural(#self, "record"), units.duration(span)) }
  if settings.device == "cpu" then heading[2] = units.CPU_NOTICE end
  return (require("culua.report.records").render(rows, columns, "table", heading):gsub("\n$", ""))
end

---@param record? gpu.TraceRecord
---@return string
local function shape_of(record)
  if not record then return "nothing more" end
  if record.kind ~= "kernel" then return ("a %s of %d bytes"):format(record.kind, record.bytes) end
  return ("%s with grid %s and block %s"):format(record.name, units.label(record.grid), units.label(record.block))
end

---@param other gpu.Trace
---@return integer? index
---@return string? description
function Trace:diff(other)
  if getmetatable(self) ~= Trace or getmetatable(other) ~= Trace then
    util.raise "diff compares two traces: first:diff(second)"
  end
  for i = 1, math.max(#self, #other) do
    local ours, theirs = self[i], other[i]
    local is_alike = ours and theirs and ours.name == theirs.name and ours.bytes == theirs.bytes
    for axis = 1, is_alike and ours.grid and 3 or 0 do
      is_alike = is_alike and ours.grid[axis] == theirs.grid[axis] and ours.block[axis] == theirs.block[axis]
    end
    if not is_alike then
      local line = (ours or theirs).line
      return i,
        ("record %d%s: %s, against %s"):format(i, line and " (" .. line .. ")" or "", shape_of(ours), shape_of(theirs))
    end
  end
end

Trace.summary = core.taking(Trace.summary, "trace:summary", 0)
Trace.diff = core.taking(Trace.diff, "trace:diff", 1)

---@param path string
function trace.claim_file(path)
  outputs.claim_writable(path, "--trace", "a trace", function(start) return start:find '^{"traceEvents":' end)
end

function trace.begin_file()
  open[1], file_generation = {}, core.generation()
  core.trace(true)
end

---@class TraceWriter
---@field group fun(title: string): integer of tracks; the same for the same title
---@field add fun(group: integer, track: integer, name: string, kind: string, at: number, length: number, args: Json)

---In the Trace Event Format.
---@param path string
---@param write fun(writer: TraceWriter)
function trace.write_events(path, write)
  util.write_file(path, function(put)
    local separator, count = "\n", 0
    local function put_event(event)
      put(separator .. core.encode(event))
      separator = ",\n"
    end
    local groups = util.memoized(function(title)
      count = count + 1
      put_event { name = "process_name", ph = "M", pid = count, args = { name = title } }
      return count
    end)
    put '{"traceEvents":['
    write {
      group = function(title) return groups[title] end,
      add = function(group, track, name, kind, start, duration, details)
        local event = { name = name, cat = kind, ph = "X", pid = group, tid = track, args = core.object(details) }
        event.ts, event.dur = start * 1e6, duration * 1e6
        put_event(event)
      end,
    }
    put '\n],"displayTimeUnit":"ns"}\n'
  end)
end

---With a track for each stream.
function trace.write_file()
  local ok, problem = core.attempt(trace.collect)
  if not ok or file_generation ~= core.generation() then
    util.warn(
      "the trace lacks some records: %s",
      ok and "those since the last point of a sweep are lost when the device is" or problem
    )
  end
  trace.write_events(settings.trace_file, function(writer)
    local group = writer.group(settings.device == "cpu" and "CPU device" or "GPU " .. settings.device)
    for _, record in ipairs(open[1]) do
      local details = { line = record.line, grid = record.grid, block = record.block, bytes = record.bytes }
      writer.add(group, record.stream, record.name, record.kind, record.start, record.duration, details)
    end
  end)
end

return trace
