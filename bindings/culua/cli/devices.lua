-- culua --devices: one process for each GPU, each with a shard, and one merged table.
local Journal = require "culua.results.journal"
local core = require "culua.core"
local format = require "culua.report"
local merge = require "culua.results.merge"
local options = require "culua.cli.options"
local outputs = require "culua.outputs"
local reader = require "culua.results.reader"
local settings = require "culua.settings"
local util = require "culua.util"

local devices = {}

---@param text string
---@return string[]
local function check_devices(text)
  local list, first, last = {}, nil, nil
  for id in (text == "all" and "" or text .. ","):gmatch "%s*([^,]*)," do
    list[#list + 1] = id
  end
  for number = 0, text == "all" and core.count_gpus() - 1 or -1 do
    list[#list + 1] = tostring(number)
  end
  for _, id in ipairs(list) do
    last = options.device(id)
    core.choose(last, settings.sanitize)
    local name = core.properties().name
    first = first or name
    if name ~= first then
      util.raise(
        "--devices splits one sweep over like devices, but %s is %s and %s is %s. To run every point on each, "
          .. "give the sweep an axis named device",
        list[1],
        first,
        id,
        name
      )
    end
  end
  core.choose(last == "cpu" and 0 or "cpu") -- ends the last worker, whose context would count as a neighbour
  return list
end

---@param given RunLine
---@param device string
---@param shard string
---@param path string
---@return string
local function command_line(given, device, shard, path)
  local words = { core.program, "--part", "--device", device, "--shard", shard, "--out=" .. path, "--resume" }
  for _, name in ipairs { "set", "axis", "seed", "timeout" } do
    for _, value in ipairs(util.check_strings(given[name], name)) do
      words[#words + 1] = "--" .. name .. "=" .. value
    end
  end
  for _, code in ipairs(given.e) do
    util.append(words, { "-e", " " .. code })
  end
  words[#words + 1] = settings.split and "--split=" .. core.encode(settings.split)
  words[#words + 1] = given.sanitize and "--sanitize" or nil
  words[#words + 1] = given.explain and "--explain" or nil
  util.append(words, { "--", table.unpack(given.script) })
  return "exec " .. table.concat(util.map(words, function(word) return "'" .. word:gsub("'", "'\\''") .. "'" end), " ")
end

---@param given RunLine
---@param list string[]
---@param out string
---@return integer status the worst of theirs
local function run_parts(given, list, out)
  local outer, done, pipes, status = settings.shard or { index = 1, count = 1 }, util.read_file(out) or "", {}, 0
  for i = 1, #list do
    outputs.claim_results(reader.part_path(out, i))
  end
  for i = 1, #list do
    util.write_file(reader.part_path(out, i), function(put) put(done) end)
  end
  for i, device in ipairs(list) do
    local shard = ("%d/%d"):format(outer.index + (i - 1) * outer.count, outer.count * #list)
    local command = command_line(given, device, shard, reader.part_path(out, i))
    pipes[i] = assert(io.popen(command .. (i > 1 and " >/dev/null" or ""), "w"))
  end
  local _, _, kind = core.attempt(function()
    for _, pipe in ipairs(pipes) do
      local _, how, code = pipe:close()
      code = how == "signal" and 1 or code
      status = (status == 0 or status == 3) and code ~= 0 and code or status
    end
  end)
  if kind ~= "interrupt" then return status end
  core.signal_children()
  for _, pipe in ipairs(pipes) do
    if io.type(pipe) == "file" then pipe:close() end
  end
  return 130
end

---Keeps one of the processes off the files of the others, and off the one that all are joined in.
---@param own_part string
function devices.guard_other_parts(own_part)
  local out = own_part:match "^(.*)%.part%d+$"
  if not out then return end
  outputs.leave_to_others(out)
  for number = 1, math.maxinteger do
    local path = reader.part_path(out, number)
    if not core.stat(path) then return end
    if path ~= own_part then outputs.leave_to_others(path) end
  end
end

---@param given RunLine
---@return integer status
function devices.run(given)
  if given.i or given.script[1] == "-" or not (given.script[1] or given.e[1]) then
    util.usage "--devices needs a script file"
  end
  local scratch = core.scratch_folder()
  local _ <close> = util.finally(function() core.remove_tree(scratch) end)
  local out = given.out or scratch .. "/results.jsonl"
  if given.script[1] then outputs.protect(given.script[1], "the script " .. given.script[1]) end
  outputs.claim_results(out)
  merge.collect_parts(out)
  if (util.read_file(out) or "") ~= "" and not (given.resume or given.overwrite) then Journal.refuse_existing(out) end
  local list = check_devices(given.devices)
  if given.overwrite then util.remove(out) end
  local status = run_parts(given, list, out)
  local run, mismatches = merge.collect_parts(out)
  if #mismatches > 0 and not settings.shard and (status == 0 or status == 3) then
    merge.report(mismatches)
    status = 3
  end
  local sweeps = util.map(run and reader.sweeps(run) or {}, function(results) return results.rows[1] and results end)
  for _, results in ipairs(sweeps) do
    results.is_split = true
    if status == 0 and results:has_bad_rows() then status = 3 end
  end
  if #sweeps > 0 then util.output(format.render(given.format, sweeps, { run })) end
  return status
end

return devices
