__device__ void last_warp(volatile int *s, int t) {
  for (int offset = 32; offset > 0; offset /= 2) s[t] += s[t + offset];
}

__global__ void warp_sum(const int *in, int *out) {
  __shared__ int s[64];
  s[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  if (threadIdx.x < 32) last_warp(s, threadIdx.x);
  if (threadIdx.x == 0) *out = s[0];
}
