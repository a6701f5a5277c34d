int main() {
  float *x;
  cudaMalloc(&x, 256);
  cudaFree(x);
  cudaFree(x); // cudaFree failed | freed already
  return 0;
}
