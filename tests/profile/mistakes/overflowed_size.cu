int main() {
  volatile unsigned side = 50000;
  int cells = side * side;
  float *x;
  cudaMalloc(&x, cells * sizeof(float)); // cudaErrorMemoryAllocation | overflowed an int
  return 0;
}
