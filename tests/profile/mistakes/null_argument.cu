__global__ void first(float *x) { x[0] = 1; }
__global__ void second(float *x) { x[0] = 2; }

int main() {
  float result, *x, *never_allocated = nullptr;
  cudaMalloc(&x, sizeof *x);
  first<<<1, 1>>>(x);
  second<<<1, 1>>>(x);
  second<<<1, 1>>>(never_allocated); // the kernel second faulted | cudaErrorIllegalAddress | cudaMemcpy at
  first<<<1, 1>>>(x);
  cudaMemcpy(&result, x, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(x);
  return 0;
}
