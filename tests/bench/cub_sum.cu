#include <cub/block/block_load.cuh>
#include <cub/block/block_reduce.cuh>

__global__ void block_sum(const T *in, T *out) {
  using Reduce = cub::BlockReduce<T, BLOCK_THREADS>;
  __shared__ typename Reduce::TempStorage storage;
  T items[N];
  cub::LoadDirectStriped<BLOCK_THREADS>(threadIdx.x, in + blockIdx.x * BLOCK_THREADS * N, items);
  T total = Reduce(storage).Sum(items);
  if (threadIdx.x == 0) atomicAdd(out, total);
}
