-- Which part of a sweep this process runs.
local util = require "culua.util"

local shard = {}

---@param name string
---@return integer?
local function variable(name) return math.tointeger(tonumber(os.getenv(name) or "")) end

-- The innermost launcher first: mpirun inside a Slurm job sets both its own variables and Slurm's.
local LAUNCHERS = {
  { rank = "OMPI_COMM_WORLD_RANK", size = "OMPI_COMM_WORLD_SIZE" },
  { rank = "PMI_RANK", size = "PMI_SIZE" },
  { rank = "SLURM_PROCID", size = "SLURM_STEP_NUM_TASKS" },
  { rank = "SLURM_PROCID", size = "SLURM_NTASKS" },
}

---@return integer? rank from 0
---@return integer? size
local function launcher_rank()
  for _, launcher in ipairs(LAUNCHERS) do
    if variable(launcher.rank) and variable(launcher.size) then
      return variable(launcher.rank), variable(launcher.size)
    end
  end
end

---The ranks of a job array's tasks follow one another.
---@return integer index from 1
---@return integer count
local function from_environment()
  local rank, size = launcher_rank()
  local task, tasks = variable "SLURM_ARRAY_TASK_ID", variable "SLURM_ARRAY_TASK_COUNT"
  if not rank and not (task and tasks) then
    util.usage "--shard auto finds no rank from Slurm or MPI; start culua with srun, sbatch --array or mpirun, or \z
      give --shard I/N"
  end
  local step = math.max(variable "SLURM_ARRAY_TASK_STEP" or 1, 1)
  local place = task and tasks and (task - (variable "SLURM_ARRAY_TASK_MIN" or 0)) // step or 0
  if place >= (tasks or 1) then util.usage "--shard auto needs a job array without gaps; otherwise give --shard I/N" end
  return place * (size or 1) + (rank or 0) + 1, (tasks or 1) * (size or 1)
end

---Shard 0 is shard N, so that counting from 0 and from 1 both cover every point once.
---@param text string
---@return { index: integer, count: integer }
function shard.parse(text)
  local index, count = text:match "^(%d%d?%d?%d?%d?%d?)/(%d%d?%d?%d?%d?%d?)$"
  index, count = tonumber(index), tonumber(count)
  if text == "auto" then
    index, count = from_environment()
  end
  if not count or count < 1 or index > count then
    util.usage("--shard takes I/N, with I from 1 to N, or auto; got '%s'", text)
  end
  return { index = index == 0 and count or index, count = count }
end

---With --shard auto all ranks are given the same --out, so each puts its number in it.
---@param path string
---@param index integer
---@return string
function shard.own_file(path, index)
  local stem, extension = path:match "^(.*[^/])(%.[^./]*)$"
  return ("%s.%d%s"):format(stem or path, index, extension or "")
end

return shard
