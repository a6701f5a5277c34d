// The work that culua, plain C and the peers all time. Every kernel takes the same parameters.
#define KERNEL(name) extern "C" __global__ void name(int n, const float *x, const float *y, float *z)
#define FOR_EACH_ELEMENT                                                                                     \
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)

KERNEL(empty) {}

KERNEL(spin) {
  for (long long start = clock64(); clock64() - start < n;) {
  }
}

KERNEL(chain) {
  float value = x[threadIdx.x];
  for (int i = 0; i < n; i++) value = value * 0.999f + 0.001f;
  z[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

KERNEL(saxpy) { FOR_EACH_ELEMENT z[i] = 2 * x[i] + y[i]; }

KERNEL(in_place) { FOR_EACH_ELEMENT z[i] = 0.5f * z[i] + x[i]; }

KERNEL(gather) { FOR_EACH_ELEMENT z[i] = x[i * 7919u % n]; }

// For plain C, which empties the cache by reading as culua does.
KERNEL(evict) {
  float sum = 0;
  FOR_EACH_ELEMENT sum += ((const float4 *)x)[i].w;
  if (sum == -1) *z = sum;
}
