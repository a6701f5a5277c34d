template <class T> __global__ void clear(T *x) { x[blockIdx.x * blockDim.x + threadIdx.x] = 0; }

int main() {
  int n = 100, *x;
  cudaMalloc(&x, n * sizeof(int));
  clear<<<n / 256, 256>>>(x); // clear<int> never ran | no blocks | Round up
  cudaDeviceSynchronize();
  return 0;
}
