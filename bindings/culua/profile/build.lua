-- A .cu file as a program for the GPU at hand.
local Build = require "culua.compile.build"
local core = require "culua.core"
local source = require "culua.compile.source"
local util = require "culua.util"

local build = {}

---@return string? arch of the GPU that a program gets
---@return string? problem
function build.architecture()
  local ok, result, kind = core.attempt(core.first_architecture)
  if ok then return result end
  if kind == "interrupt" then core.rethrow(result, kind) end
  return nil, (tostring(result):gsub(", or run the kernels on the CPU.*", ""))
end

---@param path string
---@param options gpu.CompileOptions
---@param arch? string
---@return string image
function build.program(path, options, arch)
  local job, text = source.job(source.read(path), options, "culua profile")
  local device_arch, problem = arch, nil
  if not device_arch then
    device_arch, problem = build.architecture()
  end
  if not device_arch then core.raise(("cannot run %s: %s"):format(path, problem), "fatal") end
  job.offline, job.library, job.program = true, true, true
  job.arch, job.device_arch = job.arch or device_arch, device_arch
  if not (util.index_of(job.flags, "-G") or util.index_of(job.flags, "-lineinfo")) then
    table.insert(job.flags, "-lineinfo")
  end
  local started = Build.start(job, text)
  started:finish()
  return started.compilation:image()
end

return build
