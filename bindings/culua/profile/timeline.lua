-- culua profile --trace: each process's calls by thread, and each GPU's work by stream.
local core = require "culua.core"
local places = require "culua.profile.places"
local trace = require "culua.gpu.trace"

local timeline = {}

local SPAN_TRACK = 0 -- threads count from 1

---@param path string of a journal
---@param pid integer
---@param origin number
---@param writer TraceWriter
local function add_process(path, pid, origin, writer)
  local sites = {} ---@type table<integer, { name: string, line?: string, kernel?: string }>
  local shapes = {} ---@type table<integer, LaunchShape>
  local host = writer.group(("process %d"):format(pid))
  core.walk_journal(path, function(event)
    if event.kind == "site" then
      sites[event.number] = { name = event.call, kernel = event.kernel, line = places.line_of(event) }
    elseif event.kind == "shape" then
      shapes[event.number] = event
    elseif event.kind == "call" or event.kind == "span" then
      local site = sites[event.site] or { name = event.name }
      local details = { line = site.line, kernel = site.kernel, error = event.result, correlation = event.correlation }
      writer.add(host, event.thread or SPAN_TRACK, site.name, event.kind, event.start - origin, event.duration, details)
    else
      local shape = shapes[event.shape] or event
      local gpu = writer.group(("GPU %d of process %d"):format(shape.device, pid))
      local details = { grid = shape.grid, block = shape.block, bytes = event.bytes, correlation = event.correlation }
      writer.add(
        gpu,
        event.stream,
        shape.kernel or event.name,
        event.kind,
        event.start - origin,
        event.duration,
        details
      )
    end
  end)
end

---@param file string
---@param journals string[]
---@param tally Tallied
---@param origin number
function timeline.write(file, journals, tally, origin)
  trace.write_events(file, function(writer)
    for i, path in ipairs(journals) do
      add_process(path, tally.processes[i].pid, origin, writer)
    end
  end)
end

return timeline
