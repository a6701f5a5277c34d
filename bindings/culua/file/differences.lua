-- How two runs differ in what went into them.
local units = require "culua.format.units"
local util = require "culua.util"

local differences = {}

---@param what string
---@param old any
---@param new any
---@return string? nothing if they are the same, or either is unknown
function differences.between(what, old, new)
  if old ~= nil and new ~= nil and old ~= new then
    return ("%s was %s, and is %s"):format(what, units.label(old), units.label(new))
  end
end

---@param old table
---@param new table
---@return string[]
function differences.of_devices(old, new)
  return util.map(
    { { "name", "the device" }, { "driver", "the driver's CUDA" }, { "nvrtc", "NVRTC" } },
    function(field) return differences.between(field[2], old[field[1]], new[field[1]]) end
  )
end

---@param old table
---@param new table
---@return string[]
function differences.of_headers(old, new)
  local function quoted(header) return "'" .. table.concat(header.script_args, " ") .. "'" end
  local list = { differences.between("the seed", old.seed, new.seed) }
  list[#list + 1] = differences.between("the script's command line", quoted(old), quoted(new))
  return list
end

---The script counts as one file under any name.
---@param file table
---@return string
function differences.file_key(file) return file.role == "script" and not file.typed and "\0script" or file.path end

---What would make their rows those of different experiments: sources, parameters, seed and device.
---@param old Run
---@param new Run
---@return string[]
function differences.of_runs(old, new)
  local list, hashes = differences.of_headers(old.header, new.header), {}
  for _, file in ipairs(old.files) do
    local key = differences.file_key(file)
    hashes[key] = (hashes[key] or "") .. file.hash
  end
  for _, file in ipairs(new.files) do
    local known = hashes[differences.file_key(file)]
    if known and not known:find(file.hash, 1, true) then list[#list + 1] = file.path .. " has changed" end
  end
  for _, name in ipairs(util.sorted_keys(old.params)) do
    list[#list + 1] = differences.between("the parameter " .. name, old.params[name], new.params[name])
  end
  for _, id in ipairs(util.sorted_keys(new.devices)) do
    local counterpart = old.devices[id] or old.devices[util.sorted_keys(old.devices)[1] or ""]
    local has_device_axis =
      util.map(util.sorted_keys(new.sweeps), function(n) return util.index_of(new.sweeps[n].axes, "device") end)[1]
    for _, text in
      ipairs(
        counterpart
            and (old.devices[id] or not has_device_axis)
            and differences.of_devices(counterpart, new.devices[id])
          or {}
      )
    do
      list[#list + 1] = not util.index_of(list, text) and text or nil
    end
  end
  return list
end

return differences
