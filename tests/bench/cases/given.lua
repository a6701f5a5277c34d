-- Data and launches that several cases share.
local given = {}

function given.floats(count) return gpu.random("float", count) end

-- The `work` of a kernel (int n, const float *x, float *y) with a thread for each element of y.
function given.each_of(n, inputs)
  return function(kernel)
    local x, y = given.floats(inputs or n), gpu.zeros("float", n)
    return function() kernel { grid = n // 256, block = 256 }(n, x, y) end -- launched
  end
end

return given
