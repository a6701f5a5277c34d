// A program whose longest kernel writes with a stride.
#include <cstdio>

__global__ void clear(float *x) { x[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

__global__ void turn(int n, const float *x, float *y) {
  int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y;
  float value = x[row * n + column];
  y[column * n + row] = value;
}

int main() {
  const int n = 2048;
  float *x, *y;
  cudaMalloc(&x, sizeof(float) * n * n);
  cudaMalloc(&y, sizeof(float) * n * n);
  clear<<<n * n / 256, 256>>>(x);
  turn<<<dim3(n / 256, n), 256>>>(n, x, y);
  puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
