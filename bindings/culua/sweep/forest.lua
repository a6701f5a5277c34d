-- A model of time over a search space: extremely randomised trees (Geurts, Ernst and Wehenkel, 2006).
-- They need no scale or smoothness along an axis, and find the cliffs that spills and occupancy make.

local forest = {}

---@alias Observation { at: integer[], value: number }
---@alias Tree { value?: number, axis?: integer, cut?: integer, low?: Tree, high?: Tree }

local TREES = 24

---A random cut along an axis, and how much of the variance it explains.
---@param observations Observation[]
---@param axis integer
---@param draw fun(count: integer): integer
---@return integer? cut
---@return number? gain
local function try_cut(observations, axis, draw)
  local least, most = math.maxinteger, -1
  for i = 1, #observations do
    local position = observations[i].at[axis]
    if position < least then least = position end
    if position > most then most = position end
  end
  if least == most then return nil end
  local cut, low_sum, low_count, high_sum = least + draw(most - least) - 1, 0, 0, 0
  for i = 1, #observations do
    local observation = observations[i]
    if observation.at[axis] <= cut then
      low_sum, low_count = low_sum + observation.value, low_count + 1
    else
      high_sum = high_sum + observation.value
    end
  end
  return cut, low_sum ^ 2 / low_count + high_sum ^ 2 / (#observations - low_count)
end

---@param observations Observation[]
---@param draw fun(count: integer): integer
---@return Tree
local function grow(observations, draw)
  local tree, best_gain = {}, -math.huge
  for axis = 1, #observations > 1 and #observations[1].at or 0 do
    local cut, gain = try_cut(observations, axis, draw)
    -- Passing over some better cuts makes the trees differ, and their spread is the model's doubt.
    if gain and gain > best_gain and (not tree.cut or draw(3) > 1) then
      tree.axis, tree.cut, best_gain = axis, cut, gain
    end
  end
  if not tree.cut then return { value = observations[1].value } end
  local low, high = {}, {}
  for _, observation in ipairs(observations) do
    table.insert(observation.at[tree.axis] <= tree.cut and low or high, observation)
  end
  tree.low, tree.high = grow(low, draw), grow(high, draw)
  return tree
end

---@param observations Observation[]
---@param draw fun(count: integer): integer
---@return fun(at: integer[]): number, number predict gives the trees' mean and standard deviation
function forest.fit(observations, draw)
  local trees = {}
  for i = 1, TREES do
    trees[i] = grow(observations, draw)
  end
  return function(at)
    local sum, squares = 0, 0
    for i = 1, TREES do
      local tree = trees[i]
      while tree.cut do
        tree = at[tree.axis] <= tree.cut and tree.low or tree.high
      end
      sum, squares = sum + tree.value, squares + tree.value ^ 2
    end
    return sum / TREES, math.sqrt(math.max(squares / TREES - (sum / TREES) ^ 2, 0))
  end
end

return forest
