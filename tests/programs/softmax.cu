#include <cfloat>
#include <cstdio>
#include <cuda_fp16.h>

struct Max {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

template <typename Op> __device__ __forceinline__ float block_reduce(float value, Op op) {
  __shared__ float warps[32];
  for (int mask = 16; mask > 0; mask >>= 1) value = op(value, __shfl_xor_sync(0xffffffffu, value, mask));
  __syncthreads();
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
  __syncthreads();
  value = warps[0];
  for (int i = 1; i < blockDim.x / 32; i++) value = op(value, warps[i]);
  return value;
}

template <typename T> __device__ void softmax(T *out, const T *in, int columns) {
  float most = -FLT_MAX, sum = 0;
  for (int i = threadIdx.x; i < columns; i += blockDim.x) most = fmaxf(most, static_cast<float>(in[i]));
  most = block_reduce(most, Max());
  for (int i = threadIdx.x; i < columns; i += blockDim.x) sum += __expf(float(in[i]) - most);
  sum = block_reduce(sum, [](float a, float b) { return a + b; });
  for (int i = threadIdx.x; i < columns; i += blockDim.x)
    out[i] = T(__fdividef(__expf(float(in[i]) - most), sum));
}

#define SOFTMAX(suffix, T)                                                                                   \
  extern "C" __global__ void softmax_##suffix(T *out, const T *in, const int columns) {                      \
    softmax(out + blockIdx.x * columns, in + blockIdx.x * columns, columns);                                 \
  }
SOFTMAX(f16, __half)
SOFTMAX(f32, float)

#ifndef __CUDACC_RTC__
int main() {
  float *data;
  cudaMalloc(&data, 4096);
  softmax_f32<<<1, 64>>>(data, data, 1024);
  return cudaDeviceSynchronize();
}
#endif
