__global__ void tile(float *x) {
  extern __shared__ float cells[];
  cells[threadIdx.x] = 1;
  __syncthreads();
  x[threadIdx.x] = cells[0];
}

int main() {
  float *x;
  cudaMalloc(&x, 128);
  tile<<<1, 32, 64 << 10>>>(x); // tile never ran | 65536 bytes of shared | cudaFuncSetAttribute
  return 0;
}
