-- Writes a results file, a whole line at a time, and checks a resumed one against the run in progress.
local Results = require "culua.results"
local core = require "culua.core"
local datafiles = require "culua.results.datafiles"
local differences = require "culua.results.differences"
local inputs = require "culua.inputs"
local reader = require "culua.results.reader"
local settings = require "culua.settings"
local units = require "culua.units"
local util = require "culua.util"

---@class Journal
---@field path string
---@field file file*
---@field earlier? Run what is being resumed
---@field known table<string, Results> its sweeps, by identity
---@field last_number integer of the sweeps in the file
---@field keep integer the bytes of the file that stay
---@field held? string[] lines that wait for the first row: until then, the file is as it was
---@field written table<string, boolean>
---@field is_new boolean
---@field real_path string
local Journal = {}
Journal.__index = Journal

local HEX = util.memoized(function(byte) return ("%02x"):format(byte:byte()) end)
local TIME_FORMAT = "!%Y-%m-%dT%H:%M:%SZ"

---@param record RunRecord|FileRecord|table<string, Json>
---@return string
function Journal.line(record)
  local copy = util.merged(record)
  if record.type == "run" then
    copy.sets, copy.axes = core.object(record.sets), core.object(record.axes)
  end
  if record.type == "file" and not utf8.len(record.text) then
    copy.text, copy.hex = nil, record.text:gsub(".", HEX)
  end
  return core.encode(copy) .. "\n"
end

---@param results Results
---@return string
function Journal.sweep_line(results)
  return Journal.line(util.merged(Results.plain_heading(results), { type = "sweep" }))
end

---@param results Results
---@param row gpu.Row
---@return string
function Journal.row_line(results, row)
  local record = Results.plain_row(row)
  record.type, record.sweep = "row", results.number
  if results.baseline then
    record.metrics.speedup, record.metrics.speedup_error = nil, nil
  end
  return core.encode(record) .. "\n"
end

---@param binary string
---@return string
function Journal.binary_line(binary)
  local digest = core.digest(binary)
  return Journal.line { type = "file", role = "cubin", path = digest .. ".cubin", hash = digest, text = binary }
end

---@return RunRecord
local function header()
  local arg, shard = rawget(_G, "arg") or {}, settings.shard
  return {
    type = "run",
    format = reader.FORMAT,
    culua = core.version,
    started = os.date(TIME_FORMAT),
    host = (util.read_file "/proc/sys/kernel/hostname" or ""):match "%S+",
    folder = settings.folder:sub(#(settings.root or "") + 1),
    script_args = util.first(arg),
    seed = settings.seed,
    sets = settings.sets,
    axes = settings.axes,
    timeout = settings.timeout,
    shard = shard and shard.index .. "/" .. shard.count,
    split = settings.split,
  }
end

---@param input Input
---@return FileRecord
local function file_record(input)
  return {
    type = "file",
    role = input.role,
    module = input.module,
    text = input.text,
    hash = core.digest(input.text),
    path = input.path and inputs.relative(input.path, settings.folder) or input.name,
    typed = not input.path or nil,
  }
end

---The run in progress, as if it had been read from a file.
---@param params table<string, Scalar> those declared so far
---@return Run
function Journal.this_run(params)
  local record = header()
  return {
    header = record,
    headers = { record },
    files = util.map(inputs.list, file_record),
    params = params,
    devices = {},
    sweeps = {},
  }
end

---@param changes string[]
function Journal:refuse(changes)
  if #changes == 0 then return end
  local text = table.concat(changes, "; ")
  core.raise(
    self.earlier and ("cannot resume %s: %s. Undo that, or start a new file"):format(self.path, text) or text,
    "fatal"
  )
end

function Journal:warn_of_older_timing()
  local other = differences.other_release(self.earlier, core.version)
  if not other or settings.is_part and settings.shard.index > 1 then return end
  util.warn(
    "%s has rows from culua %s, which times work differently, so they may not rank fairly beside new ones; \z
      --overwrite measures all anew",
    self.path,
    units.printable(other)
  )
end

---All stored files are checked at once, since some are read only by a later point.
function Journal:check_earlier()
  local now = Journal.this_run {}
  for _, file in ipairs(self.earlier.files) do
    if file.role ~= "script" and not datafiles.is_summary(file) then
      local text = (file.role == "link" and inputs.link_text or util.read_file)(inputs.locate(file.path))
      table.insert(now.files, { path = file.path, hash = text and core.digest(text) or "gone" })
    end
  end
  local function scripts(run)
    return #util.map(run.files, function(file) return file.role == "script" or nil end)
  end
  local changes = util.append(differences.of_runs(self.earlier, now), datafiles.check(self.earlier))
  if scripts(now) ~= scripts(self.earlier) then changes[#changes + 1] = "the code given with -e has changed" end
  self:refuse(changes)
  self:warn_of_older_timing()
  for _, file in ipairs(self.earlier.files) do
    self.written[Journal.line(file)] = true
  end
end

---@param path string
function Journal.refuse_existing(path)
  util.raise("%s exists; add --resume to go on with it, or --overwrite to replace it", path)
end

---@param path string
---@param mode "new"|"resume"|"overwrite"
---@return Journal
function Journal.open(path, mode)
  local is_new = not core.realpath(path)
  local file, problem = util.open(path, "ab")
  if not file then return util.raise("cannot write %s", problem) end
  util.lock(file, path)
  if mode == "new" and (file:seek "end" or 0) > 0 then Journal.refuse_existing(path) end
  file:setvbuf "no"
  local journal = setmetatable({ path = path, file = file, keep = 0, held = {}, written = {}, known = {} }, Journal)
  journal.is_new, journal.last_number = is_new, 0
  journal.real_path = core.realpath(path) or path
  local earlier = mode == "resume" and reader.read(path, true)
  if earlier and earlier.header then
    local list, known = reader.list(earlier)
    journal.earlier, journal.keep, journal.known = earlier, earlier.size, known
    journal.last_number = list[1] and list[#list].number or 0
    journal.held[1] = earlier.needs_newline and "\n" or nil
    journal:check_earlier()
  end
  journal:add(Journal.line(header()))
  for _, input in ipairs(inputs.list) do
    journal:add_input(input)
  end
  inputs.listen(function(input) journal:add_input(input) end)
  datafiles.record(journal)
  return journal
end

---@param text string
function Journal:write(text)
  local ok, problem = self.file:write(text)
  if not ok then
    core.raise(
      ("cannot write %s: %s; --resume will go on from the rows that it has"):format(self.path, problem),
      "fatal"
    )
  end
end

---@param line string
function Journal:add(line)
  if self.written[line] then return end
  self.written[line] = true
  if self.held then
    table.insert(self.held, line)
  else
    self:write(line)
  end
end

function Journal:commit()
  local held = self.held
  if not held then return end
  self.held = nil
  if (self.file:seek "end" or 0) > self.keep and not core.truncate(self.file, self.keep) then
    util.raise("cannot truncate %s", self.path)
  end
  self:write(table.concat(held))
end

---A later point may read a header of its own. But one that is newer than the run, and is found before one that the
---run had read, has taken its place.
---@param input Input
function Journal:add_input(input)
  local record = file_record(input)
  local hidden = self.earlier and differences.namesake(self.earlier.files, record)
  if hidden and util.index_of(input.searched or {}, core.realpath(util.folder_of(inputs.locate(hidden)))) then
    local is_newer = os.date(TIME_FORMAT, (select(3, core.stat(input.path)))) >= (self.earlier.header.started or "")
    self:refuse { is_newer and ("%s now hides %s"):format(record.path, hidden) or nil }
  end
  self:add(Journal.line(record))
end

---@param record { role: "data"|"output", name?: string, path: string, text: string }
function Journal:add_summary(record)
  self:add(Journal.line(util.merged(record, { type = "file", hash = core.digest(record.text) })))
end

---@param name string
---@param value Scalar
function Journal:add_param(name, value)
  if self.earlier then
    self:refuse { differences.between("the parameter " .. name, self.earlier.params[name], value) }
  end
  self:add(Journal.line { type = "param", name = name, value = value })
end

---@param id string
---@param properties gpu.Device
---@return DeviceRecord
function Journal.device_record(id, properties)
  return util.merged(properties, { type = "device", id = id, nvrtc = select(3, core.toolkit()) })
end

---@param id string
---@param properties gpu.Device
---@param results Results
function Journal:add_device(id, properties, results)
  local record = Journal.device_record(id, properties)
  self:refuse(differences.of_device(self.earlier and self.earlier.devices or {}, record, results:has_device_axis()))
  self:add(Journal.line(record))
end

---@param results Results
---@return gpu.Row[] those that it already has
function Journal:begin_sweep(results)
  local earlier = self.known[results.identity]
  self.last_number = self.last_number + (earlier and 0 or 1)
  results.number = earlier and earlier.number or self.last_number
  if earlier then
    local function change(key)
      return differences.between(results.name .. "'s " .. key, core.encode(earlier[key]), core.encode(results[key]))
    end
    self:refuse(util.map({ "axes", "mode", "objective" }, change))
    results.devices, results.binaries = util.merged(earlier.devices), util.merged(earlier.binaries)
  end
  self:add(Journal.sweep_line(results))
  return earlier and earlier.rows or {}
end

---A later row for the same point replaces the earlier.
---@param results Results
---@param row gpu.Row
function Journal:add_row(results, row)
  self:commit()
  self:write(Journal.row_line(results, row))
end

---@param binary string
function Journal:add_binary(binary)
  self:commit()
  self:write(Journal.binary_line(binary))
end

---@param has_finished boolean
---@param is_quiet? boolean
function Journal:close(has_finished, is_quiet)
  datafiles.finish()
  inputs.listen(nil)
  if has_finished and self.last_number == 0 and not is_quiet then
    util.warn("%s has no rows: only gpu.sweep writes them, and none ran", self.path)
  end
  if has_finished then self:commit() end
  if self.held and self.is_new then util.remove(self.real_path) end
  local ok, problem = self.file:close()
  if not ok then util.raise("cannot write %s: %s", self.path, problem) end
end

return Journal
