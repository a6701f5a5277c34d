-- A profile as text, in each format.
local core = require "culua.core"
local names = require "culua.profile.names"
local sheet = require "culua.report.sheet"
local units = require "culua.units"
local util = require "culua.util"

local report = { FORMATS = { "table", "md", "csv", "json" } }

local MOST_FAILURES, MOST_KERNELS, LONGEST_COMMAND = 10, 10, 60
local CSV_COLUMNS = { "section", "name", "count", "seconds", "bytes", "grid", "block", "place", "detail" }

---@param start string of a file
---@return boolean
function report.is_report(start)
  local starts = { "^%*?%*?Profile of ", "^" .. table.concat(CSV_COLUMNS, ","), '^{.*"probes":' }
  return util.find(starts, function(pattern) return start:find(pattern) end) ~= nil
end

---@param notes string[]
---@param heading? string[]
---@return Sheet
local function text_sheet(notes, heading) return { heading = heading, columns = {}, rows = {}, notes = notes } end

---@param profile Profile
---@return string[]
local function title_of(profile)
  local ending = profile.signal and ("ended by a signal (%s)"):format(profile.signal) or "status " .. profile.status
  local device = profile.devices[((profile.kernels[1] or {}).device or 0) + 1]
  local facts = { ("%s after %s"):format(ending, units.duration(profile.seconds)) }
  facts[#facts + 1] = device and device.name
  facts[#facts + 1] = profile.processes > 1 and profile.processes .. " processes" or nil
  local command = units.shortened(table.concat(profile.command, " "):gsub("%s+", " "), LONGEST_COMMAND)
  return { ("Profile of %s: %s"):format(command, table.concat(facts, "; ")) }
end

---@param finding Finding
---@return string
local function finding_text(finding)
  local repeats = finding.count > 1 and (", %d times"):format(finding.count) or ""
  local lines = { ("%s: error: %s%s (%s)"):format(finding.place, finding.title, repeats, finding.error) }
  lines[#lines + 1] = finding.source and "| " .. finding.source
  return table.concat(util.append(lines, { finding.cause, finding.remedy }), "\n")
end

---@param profile Profile
---@return Sheet[]
local function failure_sheets(profile)
  local findings = profile.failures
  if #findings == 0 then return { #profile.time > 0 and text_sheet { "No CUDA call failed." } or nil } end
  local texts = util.map(util.first(findings, MOST_FAILURES), finding_text)
  if #findings > MOST_FAILURES then
    table.insert(texts, ("And %d more, which --format json lists."):format(#findings - MOST_FAILURES))
  end
  return util.map(texts, function(text) return text_sheet { text } end)
end

---A run has both seconds and microseconds in one column, so each cell has its unit.
---@param seconds? number
---@return string?
local function duration(seconds) return seconds and units.duration(seconds) end

---@param rows Record[]
---@param titles string[] the keys; those of `left` are text
---@param left table<string, boolean>
---@return Sheet
local function table_sheet(rows, titles, left)
  local function column(title)
    if not util.find(rows, function(row) return row[title] end) then return nil end
    return { title = title, left = left[title], text = function(row) return row[title] and tostring(row[title]) end }
  end
  return { rows = rows, columns = util.map(titles, column) }
end

---@param profile Profile
---@return Sheet
local function time_sheet(profile)
  local rows = util.map(
    profile.time,
    function(row)
      return { phase = row.name, calls = row.calls, time = duration(row.seconds), share = units.percent(row.share) }
    end
  )
  return table_sheet(rows, { "phase", "calls", "time", "share" }, { phase = true })
end

---@param row KernelRow
---@return Record
local function kernel_cells(row)
  return {
    kernel = names.brief(row.name),
    count = row.count + row.untimed,
    time = duration(row.count > 0 and row.seconds or nil),
    each = duration(row.count > 0 and row.seconds / row.count or nil),
    grid = row.grid and units.extent(row.grid),
    block = row.block and units.extent(row.block),
    shapes = row.shapes > 1 and row.shapes or nil,
    line = row.place,
  }
end

---@param profile Profile
---@return Sheet
local function kernel_sheet(profile)
  local kernels = profile.kernels
  local shown = #kernels > MOST_KERNELS + 1 and MOST_KERNELS or #kernels
  local rows = util.map(util.first(kernels, shown), kernel_cells)
  local rest = { name = ("(%d others)"):format(#kernels - shown), count = 0, untimed = 0, seconds = 0, shapes = 0 }
  for i = shown + 1, #kernels do
    rest.count, rest.untimed = rest.count + kernels[i].count, rest.untimed + kernels[i].untimed
    rest.seconds = rest.seconds + kernels[i].seconds
  end
  rows[#rows + 1] = shown < #kernels and kernel_cells(rest --[[@as KernelRow]]) or nil
  local titles = { "kernel", "count", "time", "each", "grid", "block", "shapes", "line" }
  return table_sheet(rows, titles, { kernel = true, line = true })
end

---@param profile Profile
---@return Sheet
local function copy_sheet(profile)
  local rows = util.map(profile.copies, function(row)
    local rate = row.seconds > 0 and units.size(row.bytes / row.seconds) .. "/s" or nil
    return {
      copy = row.name,
      count = row.count,
      time = duration(row.seconds),
      size = units.size(row.bytes),
      rate = rate,
    }
  end)
  return table_sheet(rows, { "copy", "count", "time", "size", "rate" }, { copy = true })
end

---@param profile Profile
---@param sections ProfileSection[]
---@return Sheet[]
local function sheets_of(profile, sections)
  local sheets =
    util.append({ { heading = title_of(profile), columns = {}, rows = {}, notes = {} } }, failure_sheets(profile))
  util.append(sheets, { text_sheet(profile.warnings), time_sheet(profile), kernel_sheet(profile), copy_sheet(profile) })
  table.insert(sheets, text_sheet(profile.remarks))
  util.append(sheets, util.map(sections, function(section) return text_sheet(section.lines) end))
  return util.map(
    sheets,
    function(each) return (each.heading or each.rows[1] or (each.notes or {})[1]) and each or nil end
  )
end

---@param profile Profile
---@param sections ProfileSection[]
---@return Record[]
local function csv_rows(profile, sections)
  local rows = {
    { section = "run", name = table.concat(profile.command, " "), seconds = profile.seconds, detail = profile.status },
  }
  local function add(section, list, change)
    for _, item in ipairs(list) do
      rows[#rows + 1] = util.merged(type(item) == "table" and item or { detail = item }, { section = section })
      if change then change(rows[#rows]) end
    end
  end
  add("failure", profile.failures, function(row)
    row.name, row.detail = row.error, ("%s. %s %s"):format(row.title, row.cause, row.remedy)
  end)
  add("warning", profile.warnings)
  add("time", profile.time, function(row) row.count = row.calls end)
  add("kernel", profile.kernels)
  add("copy", profile.copies)
  add("remark", profile.remarks)
  for _, section in ipairs(sections) do
    add(section.key, section.lines)
  end
  return rows
end

---@param profile Profile
---@param sections ProfileSection[]
---@param format string
---@param has_colour boolean
---@return string
function report.render(profile, sections, format, has_colour)
  if format == "csv" then
    return sheet.csv(CSV_COLUMNS, csv_rows(profile, sections), function(row, c) return row[CSV_COLUMNS[c]] end)
  elseif format == "json" then
    local whole = util.merged(profile)
    for _, section in ipairs(sections) do
      whole[section.key] = section.data or section.lines
    end
    return core.encode(whole) .. "\n"
  end
  local parts = util.map(sheets_of(profile, sections), function(each)
    local text = format == "md" and sheet.markdown(each) or sheet.text(each, has_colour)
    return text:match "^\n*(.*[^\n])"
  end)
  return table.concat(parts, "\n\n") .. "\n"
end

return report
