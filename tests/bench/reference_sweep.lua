-- The reference sweep: 96 variants of z = a*x + y on 2^24 floats, each verified.
local n = 1 << 24
local source = gpu.source "unrolled.cu"
local plain = gpu.kernel(gpu.source "kernels.cu", { name = "saxpy" })

gpu.sweep {
  axes = { block = { 32, 64, 96, 128, 192, 256, 512, 1024 }, unroll = gpu.range(1, 12) },
  kernel = function(p) return source, { defines = { block_size_x = p.block, UNROLL = p.unroll } } end,
  common = function()
    local x, y, want = gpu.random("float", n), gpu.random("float", n), gpu.alloc("float", n)
    plain { threads = n }(n, x, y, want)
    return { x = x, y = y, want = want }
  end,
  setup = function(_, common)
    common.z = gpu.alloc("float", n)
    return common
  end,
  run = function(p, d, k) k { grid = -(-n // (p.block * p.unroll)), block = p.block }(n, 2, d.x, d.y, d.z) end,
  check = function(_, d) gpu.expect(d.z, d.want) end,
  bytes = 12 * n,
}
