// The program behind tests/fixtures/*.capture. tests/simulator knows its kernels by their names.
#include <cstdio>
#include <vector>

__global__ void twice(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = 2 * x[i];
}

__global__ void increment(int *x, long long at) { x[at]++; }

int main() {
  const int n = 1000;
  std::vector<float> values(n);
  for (int i = 0; i < n; i++) values[i] = i + 1;
  float *pool;
  int *counts;
  cudaMalloc(&pool, 2 * n * sizeof *pool);
  cudaMalloc(&counts, 8 * sizeof *counts);
  cudaMemset(pool, 0, 2 * n * sizeof *pool);
  cudaMemset(counts, 0, 8 * sizeof *counts);
  cudaMemcpy(pool, values.data(), n * sizeof *pool, cudaMemcpyHostToDevice);
  twice<<<4, 256>>>(n, pool, pool + n);
  for (int i = 0; i < 5; i++) increment<<<1, 1>>>(counts, 2);
  cudaMemcpy(values.data(), pool + n, n * sizeof *pool, cudaMemcpyDeviceToHost);
  printf("%g\n", values[n - 1]);
}
