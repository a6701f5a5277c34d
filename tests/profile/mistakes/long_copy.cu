int main() {
  const int n = 1000;
  static double host[n];
  double *device;
  cudaMalloc(&device, n);
  cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice); // takes 8000 bytes | has only 1000 bytes
  return 0;
}
