#!/usr/bin/env culua
-- Are atomic operations serial, even on different variables?

local folk_iters = gpu.param("folk_iters", 1000000, "additions by each thread of the folk test")

-- The test that is passed around. All three threads add to a by-value parameter, which is each thread's own copy.
local folk = gpu.kernel [[
__global__ void folk(int counter, int iters) {
  if (threadIdx.x == 0) {
    for (int i = 0; i < iters; i++) atomicAdd(&counter, 1);
    __syncthreads();
  } else {
    for (int i = 0; i < iters; i++) atomicAdd(&counter, 1);
    __syncthreads();
  }
}]]
local ran, problem = pcall(gpu.time, function() folk { grid = 1, block = 3 }(0, folk_iters) end)
io.stderr:write(
  "The folk test ",
  ran and "ran, but has no result to check." or "fails: " .. tostring(problem):match "[^\n]*",
  "\n\n"
)

-- Thread t adds to counters[t * stride]. The stride is an argument, so that the compiler cannot merge the additions.
local module = gpu.module [[
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void global(unsigned *counters, int stride, int iters) {
  for (int i = 0; i < iters; i++) atomicAdd(&counters[THREAD * stride], 1);
}

__global__ void shared(unsigned *counters, int stride, int iters) {
  __shared__ unsigned near[256 * 32];
  near[threadIdx.x * stride] = 0;
  __syncthreads();
  for (int i = 0; i < iters; i++) atomicAdd(&near[threadIdx.x * stride], 1);
  __syncthreads();
  if (stride || threadIdx.x == 0) atomicAdd(&counters[THREAD * stride], near[threadIdx.x * stride]);
}

__global__ void aggregated(unsigned *counters, int stride, int iters) {
#if __CUDA_ARCH__ >= 700
  const unsigned peers = __match_any_sync(__activemask(), THREAD * stride);
#else // Pascal cannot match lanes, but here all share an address or none do
  const unsigned peers = stride ? 1u << threadIdx.x % 32 : __activemask();
#endif
  const bool is_leader = threadIdx.x % 32 == __ffs(peers) - 1;
  for (int i = 0; i < iters && is_leader; i++) atomicAdd(&counters[THREAD * stride], __popc(peers));
}

__global__ void plain(volatile unsigned *counters, int stride, int iters) {
  for (int i = 0; i < iters; i++) counters[THREAD * stride]++;
}]]

local STRIDES = { ["one address"] = 0, ["adjacent words"] = 1, ["separate lines"] = 32 }

---@alias Contest { threads: integer, iters: integer, kind: string, layout: string }

---Up to 256 threads are one block; more are rounded up to whole blocks.
---@param p Contest
---@return integer
local function threads_of(p) return p.threads <= 256 and p.threads or -(-p.threads // 256) * 256 end

---@param name string
---@param kinds string[]
---@param check fun(p: Contest, counters: gpu.Buffer, added: integer): boolean
---@return gpu.Results
local function count_with(name, kinds, check)
  return gpu.sweep {
    name = name,
    axes = {
      { threads = { 3, 256, 256 * gpu.device.sms } },
      { iters = { 100, 1000 } },
      { kind = kinds },
      { layout = { "one address", "adjacent words", "separate lines" } },
    },
    by = { "threads", "iters" },
    where = function(p) return p.layout == "one address" or p.kind == "global" or p.kind == "shared" end,
    mode = "warm",
    setup = function(p) return gpu.zeros("unsigned", (threads_of(p) - 1) * STRIDES[p.layout] + 1) end,
    run = function(p, counters)
      module:kernel(p.kind) { threads = p.threads, block = math.min(p.threads, 256) }(
        counters,
        STRIDES[p.layout],
        p.iters
      )
    end,
    check = function(p, counters) return check(p, counters, threads_of(p) * p.iters) end,
    items = function(p) return threads_of(p) * p.iters end,
    metrics = function(p, counters) return { lost = threads_of(p) * p.iters - counters:sum() } end,
  }
end

local results = count_with(
  "atomic additions",
  { "global", "shared", "aggregated" },
  function(p, counters, added)
    return counters:sum() == added and (p.layout == "one address" or counters:max() == p.iters)
  end
)
count_with(
  "plain ++, which loses updates",
  { "plain" },
  function(_, counters, added) return counters[1] >= 1 and counters[1] <= added end
)

local verdicts, one_address = {}, nil
for _, row in ipairs(results.rows) do
  local p = row.params
  if p.kind == "global" and p.layout == "one address" then one_address = row end
  if p.kind == "global" and p.layout == "adjacent words" and row.time and one_address and one_address.time then
    local ratio = one_address.time / row.time
    verdicts[#verdicts + 1] = {
      threads = p.threads,
      iters = p.iters,
      ratio = ratio,
      verdict = ratio > 2 and "different variables are served side by side" or "no clear difference",
    }
  end
end
if #verdicts > 0 then
  gpu.table(
    verdicts,
    { "threads", "iters", { "ratio", title = "one address / adjacent words", format = "%.1fx" }, "verdict" }
  )
end
