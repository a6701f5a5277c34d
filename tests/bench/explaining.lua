-- What an explanation costs, what it leaves behind, and its counts against Nsight Compute's.
local harness = require "harness"

local script = harness.script(
  "explained.lua",
  ([[
package.path = "%s/?.lua;" .. package.path
local function work_of(number)
  local case = require("cases.planted")[tonumber(number)]
  return case.work(gpu.kernel(case.source, { defines = { MENDED = 0 } }), false)
end
for i = 2, #arg do
  local work = work_of(arg[i])
  if arg[1] == "run" then work() gpu.sync() else
    local start = gpu.now()
    local e = gpu.explain(work)
    assert(e.is_complete and #tostring(e) > 0, tostring(e))
    local k = e.kernels[1]
    print(gpu.now() - start, k.name, k.instructions, k.sectors, k.local_sectors, k.wavefronts, k.dram_bytes)
  end
end]]):format(harness.folder)
)
local function culua(arguments) return ("%s %s %s"):format(harness.culua, script, arguments) end
local function ncu(options, arguments)
  local ok, seconds, output =
    pcall(harness.command, ("ncu --clock-control none %s %s"):format(options, culua(arguments)))
  return ok and seconds or nil, output
end

local TRANSPOSE = 3
local first = harness.command(harness.empty_cache() .. culua("explain " .. TRANSPOSE))
local whole = harness.median_of(3, function() return (harness.command(culua("explain " .. TRANSPOSE))) end)
local theirs = { { "ncu --set full", (ncu("--set full -k transpose", "run " .. TRANSPOSE)) } }
harness.report("a process that explains a kernel", whole, "s", "40% of ncu", theirs)
harness.report("the same with an empty compile cache", first, "s", "", theirs)

local CASES = "2 4 5 6 8 10"
local ours, times = {}, {}
for line in select(2, harness.command(harness.empty_cache() .. culua("explain " .. CASES))):gmatch "[^\n]+" do
  local fields = {}
  for field in line:gmatch "[^\t]+" do
    fields[#fields + 1] = tonumber(field) or field
  end
  times[#times + 1], ours[#ours + 1] = #ours > 0 and fields[1] or nil, fields
end
harness.report("each further explanation, of a new kernel", harness.median(times), "s", "500 ms")

local empty = gpu.kernel "__global__ void empty() {}" { grid = 1, block = 1 }
local function launch_cost()
  return harness.per_step(harness.plain_loop, function() empty() end, 6000)
end
local case = require("cases.planted")[TRANSPOSE]
local work = case.work(gpu.kernel(case.source, { defines = { MENDED = 0 } }), false)
local launch_before, time_before = launch_cost(), gpu.bench(work).median
gpu.explain(work)
harness.report("a launch, after an explanation", launch_cost(), "s", "as before", { { "before", launch_before } })
harness.report(
  "the kernel, after its explanation",
  gpu.bench(work).median,
  "s",
  "as before",
  { { "before", time_before } }
)
harness.flush()

-- In the order in which the script prints ours.
local METRICS = {
  { "instructions", "smsp__inst_executed.sum" },
  { "sectors", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum" },
  { "local sectors", "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum", "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum" },
  {
    "wavefronts",
    "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
  },
  { "DRAM bytes", "dram__bytes.sum" },
}
local names, kernels = {}, {}
for _, metric in ipairs(METRICS) do
  table.move(metric, 2, #metric, #names + 1, names)
end
for i, fields in ipairs(ours) do
  kernels[i] = fields[2]
end
local options = "-k 'regex:^(%s)$' --csv --print-units base --metrics %s"
local has_ncu, csv = ncu(options:format(table.concat(kernels, "|"), table.concat(names, ",")), "run " .. CASES)
local rows = {}
for _, fields in ipairs(has_ncu and ours or {}) do
  for m, metric in ipairs(METRICS) do
    local total = 0
    for i = 2, #metric do
      local text = csv:match('"' .. fields[2] .. '[("][^\n]*"' .. metric[i] .. '","[^"]*","([%d,.]+)"')
      total = total + (tonumber(((text or ""):gsub(",", ""))) or 0)
    end
    local own = fields[2 + m]
    local row = { kernel = fields[2], count = metric[1], culua = own, ncu = total, off = 100 * (own / total - 1) }
    rows[#rows + 1] = own + total > 0 and row or nil
  end
end
if has_ncu then
  gpu.table(rows, { "kernel", "count", "culua", "ncu", { "off", title = "off (%)", format = "%+.2f" } })
end
