__global__ void add(int n, float *x) {
  if (threadIdx.x < n) x[threadIdx.x] += 1;
}

int main() {
  int n = 2048;
  float *x;
  cudaMalloc(&x, n * sizeof(float));
  add<<<1, 32>>>(n, x);
  for (int i = 0; i < 100; i++) add<<<1, n>>>(n, x); // add never ran, 100 times | has 2048 threads
  cudaDeviceSynchronize();
  cudaGetLastError();
  return 0;
}
