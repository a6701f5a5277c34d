// C = A B for row-major n x n floats, n a multiple of the tile sizes.
// A block makes a TILE_M x TILE_N tile of C from slices TILE_K deep, and a thread WORK_M x WORK_N of it.
// With PREFETCH the next slice is fetched into registers while this one is used. PAD lengthens the rows of
// A's tile.
constexpr int THREADS_N = TILE_N / WORK_N, THREADS = TILE_M / WORK_M * THREADS_N;
// Loads of 16 bytes: across a slice's row, and in all of it.
constexpr int A_ACROSS = TILE_K / 4, B_ACROSS = TILE_N / 4;
constexpr int A_LOADS = TILE_M * A_ACROSS, B_LOADS = TILE_K * B_ACROSS;
static_assert(THREADS % A_ACROSS == 0 && THREADS % B_ACROSS == 0, "the threads must load whole rows");

// A thread's rows and columns come in runs of up to four, so that it reads shared memory 16 bytes at a time.
template <int TILE, int WORK> __device__ int position(int thread, int i) {
  constexpr int run = WORK < 4 ? WORK : 4;
  return i / run * (TILE / WORK * run) + thread * run + i % run;
}

struct Slice {
  float4 a[(A_LOADS + THREADS - 1) / THREADS], b[(B_LOADS + THREADS - 1) / THREADS];
};

template <int COUNT, class Use> __device__ void for_own_loads(Use use) {
#pragma unroll
  for (int own = 0; own * THREADS < COUNT; own++)
    if (COUNT % THREADS == 0 || own * THREADS + threadIdx.x < COUNT) use(own, own * THREADS + threadIdx.x);
}

__global__ void __launch_bounds__(THREADS)
    gemm(int n, const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c) {
  __shared__ __align__(16) float a_tile[TILE_K][TILE_M + PAD], b_tile[TILE_K][TILE_N];
  const int across = threadIdx.x % THREADS_N, down = threadIdx.x / THREADS_N;
  a += size_t(blockIdx.y * TILE_M + threadIdx.x / A_ACROSS) * n + threadIdx.x % A_ACROSS * 4;
  b += size_t(threadIdx.x / B_ACROSS) * n + blockIdx.x * TILE_N + threadIdx.x % B_ACROSS * 4;
  c += size_t(blockIdx.y) * TILE_M * n + blockIdx.x * TILE_N;

  Slice slice;
  const auto fetch = [&] {
    for_own_loads<A_LOADS>(
        [&](int own, int) { slice.a[own] = *(const float4 *)&a[own * (THREADS / A_ACROSS) * n]; });
    for_own_loads<B_LOADS>(
        [&](int own, int) { slice.b[own] = *(const float4 *)&b[own * (THREADS / B_ACROSS) * n]; });
    a += TILE_K, b += TILE_K * n;
  };

  float sums[WORK_M][WORK_N] = {};
  if (PREFETCH) fetch();
  for (int depth = 0; depth < n; depth += TILE_K) {
    if (!PREFETCH) fetch();
    for_own_loads<A_LOADS>([&](int own, int i) {
      const int row = i / A_ACROSS, k = i % A_ACROSS * 4;
      const float4 v = slice.a[own];
      a_tile[k][row] = v.x, a_tile[k + 1][row] = v.y, a_tile[k + 2][row] = v.z, a_tile[k + 3][row] = v.w;
    });
    for_own_loads<B_LOADS>([&](int own, int i) { ((float4 *)b_tile)[i] = slice.b[own]; });
    __syncthreads();
    if (PREFETCH && depth + TILE_K < n) fetch();
#pragma unroll
    for (int k = 0; k < TILE_K; k++)
#pragma unroll
      for (int i = 0; i < WORK_M; i++)
#pragma unroll
        for (int j = 0; j < WORK_N; j++)
          sums[i][j] +=
              a_tile[k][position<TILE_M, WORK_M>(down, i)] * b_tile[k][position<TILE_N, WORK_N>(across, j)];
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < WORK_M; i++)
#pragma unroll
    for (int j = 0; j < WORK_N; j++)
      c[position<TILE_M, WORK_M>(down, i) * n + position<TILE_N, WORK_N>(across, j)] = sums[i][j];
}
