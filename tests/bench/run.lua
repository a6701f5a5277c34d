-- Runs the benchmarks, or those named: culua tests/bench/run.lua [NAME...]
local harness = require "harness"

local ALL = {
  "accuracy",
  "steadiness",
  "launches",
  "processes",
  "memory",
  "numbers",
  "files",
  "compiling",
  "overhead",
  "profiling",
  "explaining",
  "causes",
  "captures",
  "programs",
  "comparing",
  "tuning",
  "shipping",
  "searching",
  "photons",
  "vendors",
  "cpu",
}

for _, name in ipairs(#arg > 0 and arg or ALL) do
  print(("\n== %s"):format(name))
  require(name)
  harness.flush()
  collectgarbage()
end
harness.clean_up()
