-- Takes capture files apart and puts them together, by docs/captures.md alone.
local core = require "culua.core"

local files = {}

local HEADER_BYTES, PIECE_BYTES = 56, 1 << 20
local FIXED_BYTES = 80 -- of the launch, before its extents
local PARTS = { "symbol", "device", "cubin", "parameters", "arguments", "names", "ranges", "pieces", "textures" }

local function extent_at(file, holder, at)
  local offset, bytes = string.unpack("<I8I8", holder, at)
  return offset == 0 and ("\0"):rep(bytes) or file:sub(offset + 1, offset + bytes)
end

-- The parts by name, the launch's first bytes as `fixed`, and each piece's bytes in `before` and `after`.
function files.split(file)
  local launch = extent_at(file, file, 25)
  local parts = { fixed = launch:sub(1, FIXED_BYTES), before = {}, after = {} }
  for i, name in ipairs(PARTS) do
    parts[name] = extent_at(file, launch, FIXED_BYTES + 32 * i - 31)
  end
  for at = 1, #parts.pieces, 64 do
    table.insert(parts.before, extent_at(file, parts.pieces, at))
    table.insert(parts.after, extent_at(file, parts.pieces, at + 32))
  end
  parts.pieces = nil
  return parts
end

-- With true checksums, whatever the parts hold. `change` may alter each as it is written.
function files.join(parts, change)
  local body, size = {}, HEADER_BYTES
  local function add(name, bytes)
    bytes = change and change(name, bytes) or bytes
    local hex = core.digest(bytes)
    body[#body + 1], size = bytes, size + #bytes
    return string.pack("<I8I8I8I8", size - #bytes, #bytes, tonumber(hex:sub(1, 16), 16), tonumber(hex:sub(17), 16))
  end
  local pieces, launch = {}, { parts.fixed }
  for i, before in ipairs(parts.before) do
    assert(#before <= PIECE_BYTES)
    pieces[i] = add("before", before) .. add("after", parts.after[i])
  end
  for _, name in ipairs(PARTS) do
    launch[#launch + 1] = add(name, parts[name] or table.concat(pieces))
  end
  local extent = add("launch", table.concat(launch))
  return "CULUACAP" .. string.pack("<I8I8", 1, size) .. extent .. table.concat(body)
end

return files
