extern "C" __global__ void unrolled(int n, float a, const float *x, const float *y, float *z) {
  int first = blockIdx.x * block_size_x * UNROLL + threadIdx.x;
#pragma unroll
  for (int k = 0; k < UNROLL; k++) {
    int i = first + k * block_size_x;
    if (i < n) z[i] = a * x[i] + y[i];
  }
}
