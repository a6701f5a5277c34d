-- Reads a results file, which docs/results.md describes. Nothing in it is trusted, or executed.
local EXPLANATION = require "culua.results.explanation_shape"
local Results = require "culua.results"
local core = require "culua.core"
local units = require "culua.units"
local util = require "culua.util"

local reader = { FORMAT = 1 }

---@class RunRecord
---@field type "run"
---@field format integer
---@field culua string
---@field started? string
---@field host? string
---@field folder string
---@field script_args string[]
---@field seed integer
---@field sets table<string, string>
---@field axes table<string, string>
---@field timeout? number
---@field shard? string
---@field split? Split

---@class FileRecord
---@field type "file"
---@field role string
---@field path string from the script's folder
---@field text string
---@field hash string
---@field module? string
---@field typed? true it was given with -e, or at the prompt

---@class DeviceRecord: gpu.Device
---@field id string
---@field nvrtc? string

---@class Run what a file holds
---@field path string
---@field header RunRecord the latest
---@field headers RunRecord[] all of them: one for each process that has added to the file
---@field files FileRecord[]
---@field binaries table<string, string> by digest
---@field params table<string, Scalar>
---@field devices table<string, DeviceRecord>
---@field sweeps table<integer, Results>
---@field modules table<string, string> where `culua rerun` has put each
---@field size integer bytes, without a torn last line
---@field needs_newline? boolean

local TOO_EARLY = "it comes before its sweep or device"
local STATUSES = { ok = true, skipped = true, compile = true, wrong = true, fault = true, timeout = true, error = true }

-- For each type of record, its fields: a Lua type, with "?" if optional; or { type } for a table of such.
local SHAPES = {
  run = {
    culua = "string",
    seed = "integer",
    sets = { "string" },
    axes = { "string" },
    script_args = { "string" },
    folder = "string",
    timeout = "number?",
    shard = "string?",
    split = { "number", optional = true },
    host = "string?",
    started = "string?",
  },
  file = {
    path = "string",
    role = "string",
    hash = "string",
    text = "string?",
    hex = "string?",
    module = "string?",
    name = "string?",
  },
  param = { name = "string", value = "scalar" },
  device = {
    id = "string",
    name = "string",
    arch = "string",
    sms = "integer",
    l2 = "number",
    precision = "number",
    peak_bandwidth = "number?",
    nvrtc = "string?",
  },
  sweep = {
    number = "integer",
    name = "string",
    axes = { "string" },
    mode = "string",
    search = "string",
    points = "integer?",
    values = { "table" },
    by = { "string", optional = true },
    baseline = { "scalar", optional = true },
    objective = { "scalar", optional = true },
  },
  row = {
    index = "number",
    status = "string",
    params = { "scalar" },
    samples = { "number" },
    flags = { "string" },
    metrics = { "scalar" },
    work = { "number", optional = true },
    time = "number?",
    error = "number?",
    objective_error = "number?",
    offset = "number?",
    jitter = "number?",
    clock = "number?",
    written = "number?",
    unwritten = "number?",
    launches = { "table", optional = true },
    explanation = "table?",
    message = "string?",
    compiler = "string?",
    device = "string",
    device_id = "string",
  },
}

---@alias FieldShape string|{ [1]: string, optional?: true }

local SCALAR = { number = true, string = true, boolean = true }

---Made once for each shape, since a file can have a million rows.
---@param shape FieldShape
---@return fun(value: any): boolean?
local function checker(shape)
  if shape == "integer" then return function(value) return math.type(value) == "integer" end end
  if shape == "scalar" then return function(value) return SCALAR[type(value)] end end
  if type(shape) == "string" and shape:find "?$" then
    local fits = checker(shape:sub(1, -2))
    return function(value) return value == nil or fits(value) end
  end
  if type(shape) == "string" then return function(value) return type(value) == shape end end
  local kinds, type, next = shape[1] == "scalar" and SCALAR or { [shape[1]] = true }, type, next
  return function(value)
    if type(value) ~= "table" then return value == nil and shape.optional end
    local count = 0
    for _, item in next, value do
      if not kinds[type(item)] then return false end
      count = count + 1
    end
    return #value == 0 or #value == count
  end
end

local CHECKS = util.memoized(function(kind)
  return SHAPES[kind]
    and util.map(util.sorted_keys(SHAPES[kind]), function(field) return { field, checker(SHAPES[kind][field]) } end)
end)

---@param record Decoded
---@param kind Json its type
---@return string? problem
local function check_shape(record, kind)
  local checks = CHECKS[kind]
  if not checks then return "it is of no known type" end
  for _, check in ipairs(checks) do
    if not check[2](record[check[1]]) then return ("its '%s' is missing or of the wrong kind"):format(check[1]) end
  end
end

---Each takes a record that has its shape, and returns what else is wrong with it, if anything.
---@type table<string, fun(run: Run, record: Decoded): string?>
local TAKE = {}

function TAKE.run(run, record)
  run.header, run.headers[#run.headers + 1] = record, record
end

function TAKE.file(run, record)
  if record.hex then
    record.text = record.hex:gsub("%x%x", function(pair) return string.char(tonumber(pair, 16)) end)
  end
  if not record.text or core.digest(record.text) ~= record.hash then
    return "the text of " .. record.path .. " does not match its hash"
  end
  if record.role == "data" and not record.name then return "its 'name' is missing" end
  if record.role == "cubin" then
    run.binaries[record.hash] = record.text
  else
    run.files[#run.files + 1] = record
  end
end

function TAKE.param(run, record) run.params[record.name] = record.value end

function TAKE.device(run, record) run.devices[record.id] = record end

---A resumed sweep may have other values on its axes than before; it keeps them all.
function TAKE.sweep(run, record)
  local old, results = run.sweeps[record.number], Results.new(record)
  for _, name in ipairs(record.axes) do
    if not checker { "scalar" }(record.values[name]) then return "the axis " .. name .. " has no values" end
  end
  if record.objective and type(record.objective.name) ~= "string" then return "its objective has no name" end
  if old and table.concat(old.axes, "\0") ~= table.concat(results.axes, "\0") then
    return "the sweep's axes have changed"
  end
  results.reading = old and old.reading
    or { positions = {}, forms = {}, axes = Results.getters("params", results.axes) }
  results.rows, results.devices = old and old.rows or {}, old and old.devices or {}
  results.last_values = core.object(util.merged(record.values))
  results.is_mixed = old and (old.is_mixed or core.encode(old.values) ~= core.encode(record.values))
  results.binaries, run.sweeps[record.number] = run.binaries, results
end

---@param extent any
---@return boolean
local function is_extent(extent)
  if type(extent) ~= "table" or #extent ~= 3 then return false end
  return not util.find({ 1, 2, 3 }, function(i) return math.type(extent[i]) ~= "integer" end)
end

---@param launch Decoded
---@return boolean
local function is_launch(launch)
  return is_extent(launch.grid)
    and is_extent(launch.block)
    and is_extent(launch.cluster or launch.grid)
    and is_extent(launch.threads or launch.grid)
    and math.type(launch.shared or 0) == "integer"
    and type(launch.kernel) == "string"
    and type(launch.symbol) == "string"
    and type(launch.binary or "") == "string"
    and checker { "string" }(launch.options) == true
end

---@param value Json
---@param fields table<string, FieldShape>
---@return boolean
local function has_fields(value, fields)
  if type(value) ~= "table" then return false end
  return not util.find(util.sorted_keys(fields), function(field) return not checker(fields[field])(value[field]) end)
end

---@param list Json[]
---@param fields table<string, FieldShape>
---@return boolean
local function all_have(list, fields)
  return not util.find(list, function(item) return not has_fields(item, fields) end)
end

---@param e Decoded
---@return boolean
local function is_explanation(e)
  if not has_fields(e, EXPLANATION.whole) or #e.kernels == 0 or e.time <= 0 then return false end
  if not all_have(e.kernels, EXPLANATION.kernel) then return false end
  local function is_unsound(kernel) return not all_have(kernel.uses, EXPLANATION.use) end
  return not util.find(e.kernels, is_unsound)
    and all_have(e.findings, EXPLANATION.finding)
    and all_have(e.lines, EXPLANATION.line)
end

---@class Reading what a sweep needs while its rows are read
---@field positions table<AxisValue, any> of the rows, as a tree by their points
---@field forms table<Decoded, true> that have been found sound
---@field axes (fun(row: gpu.Row): Scalar)[]

---What holds for all rows with the same keys and kinds of value.
---@param row Decoded
---@param results? Results
---@return string? problem
local function check_form(row, results)
  local problem = check_shape(row, "row")
  if problem or not results then return problem end
  for _, name in ipairs(results.axes) do
    if row.params[name] == nil then return "it lacks the axis " .. name end
  end
  for _, field in ipairs { "params", "metrics", "work" } do
    if #(row[field] or {}) > 0 then return ("its '%s' is a list, and has no names"):format(field) end
  end
  for _, rate in ipairs(Results.COMPUTED) do
    if type(row.metrics[rate] or 0) ~= "number" then return "its " .. rate .. " is no number" end
  end
  if util.find(row.launches or {}, function(launch) return not is_launch(launch) end) then
    return "one of its launches is incomplete"
  end
  if row.explanation and not is_explanation(row.explanation) then return "its explanation is incomplete" end
end

---@param run Run
---@param row Decoded
---@param sweep Json
---@return string? problem
local function take_row(run, row, sweep)
  if math.type(sweep) ~= "integer" then return "its 'sweep' is missing or of the wrong kind" end
  local results, form = run.sweeps[sweep], core.form_of(row)
  if not (results and results.reading.forms[form]) then
    local problem = check_form(core.peek(row), results)
    if problem or not results then return problem or TOO_EARLY end
    results.reading.forms[form] = true
  end
  local device_id, time, status = row.device_id, row.time, row.status
  if not run.devices[device_id] then return TOO_EARLY end
  local is_timed = time ~= nil and time > 0 and form.error ~= nil and core.length(row, "samples") > 0
  if not STATUSES[status] or is_timed ~= (status == "ok") or not is_timed and time then
    return "its status and time disagree"
  end
  if results.baseline and (form.metrics.speedup or form.metrics.speedup_error) then
    row.metrics.speedup, row.metrics.speedup_error = nil, nil
  end
  results.devices[device_id] = run.devices[device_id]
  local level, key = util.place_in(results.reading.positions, row, results.reading.axes)
  local position = level[key] or #results.rows + 1
  level[key], results.rows[position] = position, row
end

---Numbers the rows anew, when they come from runs whose axes had different values.
---@param results Results
function reader.renumber(results)
  local places, sizes = {}, {}
  for _, name in ipairs(results.axes) do
    local values, known, all_numbers = {}, {}, true
    local function add(value)
      if not known[value] then
        values[#values + 1], known[value] = value, true
      end
      all_numbers = all_numbers and type(value) == "number"
    end
    for _, value in ipairs(results.values[name]) do
      add(value)
    end
    for _, row in ipairs(results.rows) do
      add(core.peek(row, "params", name))
    end
    if all_numbers and #values > #results.values[name] then table.sort(values) end
    places[name], sizes[name], results.values[name] = {}, #values, values
    for place, value in ipairs(values) do
      places[name][value] = place - 1
    end
  end
  for _, row in ipairs(results.rows) do
    local index = 0
    for _, name in ipairs(results.axes) do
      index = index * sizes[name] + places[name][core.peek(row, "params", name)]
    end
    row.index = index
  end
end

---Any record but a row.
---@param run Run
---@param record Decoded
---@param kind Json
---@return string? problem
local function take(run, record, kind)
  record.type = kind
  if kind == "run" and math.type(record.format) == "integer" and record.format > reader.FORMAT then
    util.raise(
      "%s has format %d, from culua %s, and this culua reads up to %d; use a newer one",
      run.path,
      record.format,
      units.printable(tostring(record.culua)),
      reader.FORMAT
    )
  end
  return check_shape(record, kind) or TAKE[kind](run, record)
end

---@param run Run
---@param file file*
local function read_lines(run, file)
  local read = core.records(file)
  for number = 1, math.maxinteger do
    local record, kind, sweep, size, is_whole = read()
    if not record then return kind and util.raise("cannot read %s: %s", run.path, kind) end
    local line = type(record) == "string" and record
    local is_blank = line and not line:find "[^%s\239\187\191]"
    if not run.header and not is_blank and (line or kind ~= "run" or not record.culua) then
      if line and not is_whole and ('{"axes":{'):sub(1, #line) == line:sub(1, 9) then return end
      util.raise("%s is not a results file of culua's; those are written by --out", run.path)
    end
    if line and not is_whole then return end
    local damage
    if type(record) == "string" then
      damage = not is_blank and "it is not JSON" or nil
    elseif kind == "row" then
      damage = take_row(run, record, sweep)
    else
      damage = take(run, record, kind)
    end
    if damage then
      local advice = "without that line, the rest can be read"
      util.raise("%s:%d is damaged: %s; %s", run.path, number, units.printable(damage), advice)
    end
    run.size, run.needs_newline = run.size + size, not is_whole
  end
end

---Where one of the processes of --devices writes, until their rows are joined.
---@param path string
---@param number integer
---@return string
function reader.part_path(path, number) return ("%s.part%d"):format(path, number) end

---Rows stay in the order in which they were written.
---@param path string
---@param may_be_empty? boolean as it is when a run was killed before its first whole line
---@return Run
function reader.read(path, may_be_empty)
  local file <close>, problem = util.open(path, "rb")
  if not file then
    local advice = "; a run with --devices was killed, and --resume collects its rows from the .part files"
    return util.raise("cannot read %s%s", problem, core.realpath(reader.part_path(path, 1)) and advice or "")
  end
  local run = { path = path, headers = {}, files = {}, params = {}, devices = {}, sweeps = {}, modules = {}, size = 0 }
  run.binaries = {}
  read_lines(run, file)
  if not run.header and not may_be_empty then util.raise("%s is empty: no results were written to it", path) end
  for _, results in pairs(run.sweeps) do
    if results.is_mixed then reader.renumber(results) end
    results.reading = nil
  end
  return run
end

---@param run Run
---@return Results[] in_order
---@return table<string, Results> by_identity
function reader.list(run)
  local list, by_identity, counts = {}, {}, {}
  for _, results in pairs(run.sweeps) do
    list[#list + 1] = results
  end
  table.sort(list, function(a, b) return a.number < b.number end)
  for _, results in ipairs(list) do
    by_identity[results:identify(counts)] = results
  end
  return list, by_identity
end

---@param run Run
---@return Results[] in order, and ranked
function reader.sweeps(run) return util.map(reader.list(run), Results.rank) end

return reader
