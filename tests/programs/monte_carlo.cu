#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <curand_kernel.h>
#include <stdio.h>

namespace cg = cooperative_groups;

__global__ void setup(curandState *states, unsigned long long seed) {
  int id = threadIdx.x + blockIdx.x * blockDim.x;
  curand_init(seed, id, 0, &states[id]);
}

__global__ void estimate(curandState *states, int throws, unsigned long long *hits) {
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  int id = threadIdx.x + blockIdx.x * blockDim.x, inside = 0;
  curandState state = states[id];
  for (int i = 0; i < throws; i++) {
    float x = curand_uniform(&state), y = curand_uniform(&state);
    inside += x * x + y * y <= 1.0f;
  }
  states[id] = state;
  inside = cg::reduce(warp, inside, cg::plus<int>());
  if (warp.thread_rank() == 0) atomicAdd(hits, inside);
}
