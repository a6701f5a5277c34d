static void allocate(float *x, int n) { cudaMalloc(&x, n * sizeof(float)); }

int main() {
  float host[64] = {}, *device = nullptr;
  allocate(device, 64);
  cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice); // destination is null
  return 0;
}
