int main() {
  float host[64] = {}, *device;
  cudaMalloc(&device, sizeof host);
  cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice);
  cudaMemcpy(device, host, sizeof host, cudaMemcpyDeviceToHost); // destination is in device memory | swap
  return 0;
}
