-- A .cu file as a program for the GPU at hand.
local Build = require "culua.compile.build"
local core = require "culua.core"
local source = require "culua.compile.source"
local util = require "culua.util"

local build = {}

---@alias FirstGpu { arch?: string, driver?: integer, problem?: string }

---Asking also chooses the toolkit.
---@return FirstGpu gpu the one that a program gets, or why there is none
function build.first_gpu()
  local found = {}
  local ok, problem, kind = core.attempt(function() found.arch, found.driver = core.first_architecture() end)
  if ok then return found end
  if kind == "interrupt" then core.rethrow(problem, kind) end
  return { problem = tostring(problem):gsub(", or run the kernels on the CPU.*", "") }
end

---@param path string
---@param options gpu.CompileOptions
---@param first FirstGpu
---@param arch? string
---@return string image
function build.program(path, options, first, arch)
  local job, text = source.job(source.read(path), options, "culua profile")
  local device_arch = arch or first.arch
  if not device_arch then core.raise(("cannot run %s: %s"):format(path, first.problem), "fatal") end
  job.offline, job.library, job.program = true, true, true
  job.arch, job.device_arch, job.driver = job.arch or device_arch, device_arch, first.driver
  if not (util.index_of(job.flags, "-G") or util.index_of(job.flags, "-lineinfo")) then
    table.insert(job.flags, "-lineinfo")
  end
  local started = Build.start(job, text)
  started:finish()
  return started.compilation:image()
end

return build
