// Textbook kernels, for both devices.
#include <cuda_runtime.h>
#include <stdint.h>

#define TILE 16
#define FULL_MASK 0xffffffff

template <class T> struct SharedMemory {
  __device__ inline operator T *() {
    extern __shared__ int raw[];
    return (T *)raw;
  }
};

template <class T, unsigned int blockSize> __global__ void tree_sum(const T *in, T *out, unsigned int n) {
  T *partial = SharedMemory<T>();
  unsigned int tid = threadIdx.x, i = blockIdx.x * blockSize * 2 + tid;
  partial[tid] = (i < n ? in[i] : 0) + (i + blockSize < n ? in[i + blockSize] : 0);
  __syncthreads();
  for (unsigned int s = blockSize / 2; s > 0; s >>= 1) {
    if (tid < s) partial[tid] += partial[tid + s];
    __syncthreads();
  }
  if (tid == 0) out[blockIdx.x] = partial[0];
}

__inline__ __device__ int warp_total(int value) {
#pragma unroll
  for (int offset = warpSize / 2; offset > 0; offset /= 2)
    value += __shfl_down_sync(FULL_MASK, value, offset);
  return value;
}

__global__ void shuffle_sum(const int *__restrict__ in, int *out, int n) {
  static __shared__ int warps[32];
  int sum = 0, lane = threadIdx.x % warpSize, warp = threadIdx.x / warpSize;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
    sum += __ldg(in + i);
  sum = warp_total(sum);
  if (lane == 0) warps[warp] = sum;
  __syncthreads();
  if (warp != 0) return;
  sum = warp_total(threadIdx.x < blockDim.x / warpSize ? warps[lane] : 0);
  if (lane == 0) atomicAdd(out, sum);
}

__global__ void matmul(const float *A, const float *B, float *C, int M, int N, int K) {
  __shared__ float As[TILE][TILE], Bs[TILE][TILE + 1];
  int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
  float sum = 0.0f;
  for (int t = 0; t < K; t += TILE) {
    As[ty][tx] = row < M && t + tx < K ? A[row * K + t + tx] : 0.0f;
    Bs[ty][tx] = col < N && t + ty < K ? B[(t + ty) * N + col] : 0.0f;
    __syncthreads();
    for (int k = 0; k < TILE; ++k) sum = fmaf(As[ty][k], Bs[k][tx], sum);
    __syncthreads();
  }
  if (row < M && col < N) C[row * N + col] = sum;
}

// Work-efficient: a sweep up the tree, and one down.
__global__ void scan(int *out, const int *in, int n) {
  extern __shared__ int tree[];
  int t = threadIdx.x, stride = 1;
  tree[2 * t] = in[2 * t];
  tree[2 * t + 1] = in[2 * t + 1];
  for (int active = n >> 1; active > 0; active >>= 1, stride *= 2) {
    __syncthreads();
    if (t < active) tree[stride * (2 * t + 2) - 1] += tree[stride * (2 * t + 1) - 1];
  }
  if (t == 0) tree[n - 1] = 0;
  for (int active = 1; active < n; active *= 2) {
    stride >>= 1;
    __syncthreads();
    if (t >= active) continue;
    int left = stride * (2 * t + 1) - 1, right = left + stride, carried = tree[left];
    tree[left] = tree[right];
    tree[right] += carried;
  }
  __syncthreads();
  reinterpret_cast<int2 *>(out)[t] = make_int2(tree[2 * t], tree[2 * t + 1]);
}

__global__ void keep_odd(const int *in, int n, int *out, int *count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x & 31, base;
  if (i >= n || in[i] % 2 == 0) return;
  unsigned active = __activemask();
  int leader = __ffs(active) - 1;
  if (lane == leader) base = atomicAdd(count, __popc(active));
  base = __shfl_sync(active, base, leader);
  out[base + __popc(active & ((1u << lane) - 1))] = in[i];
}

__global__ void histogram(const uint8_t *data, size_t size, uint *bins) {
  __shared__ uint local[256];
  for (int i = threadIdx.x; i < 256; i += blockDim.x) local[i] = 0;
  __syncthreads();
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += blockDim.x * gridDim.x)
    atomicAdd(&local[data[i]], 1);
  __syncthreads();
  for (int i = threadIdx.x; i < 256; i += blockDim.x) atomicAdd(&bins[i], local[i]);
}

__constant__ double weights[2];

__global__ void stencil(const double *u, double *v, dim3 size) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  int z = blockIdx.z * blockDim.z + threadIdx.z, row = size.x, plane = size.x * size.y,
      i = z * plane + y * row + x;
  if (min(x, min(y, z)) < 1 || x >= size.x - 1 || y >= size.y - 1 || z >= size.z - 1) return;
  v[i] = weights[0] * u[i] +
         weights[1] * (u[i - 1] + u[i + 1] + u[i - row] + u[i + row] + u[i - plane] + u[i + plane]);
}

extern "C" __global__ void __launch_bounds__(256) bitonic(uint32_t *keys) {
  __shared__ __align__(16) uint32_t s[256];
  const unsigned t = threadIdx.x;
  s[t] = keys[t];
  for (unsigned k = 2; k <= 256; k <<= 1)
    for (unsigned j = k >> 1; j; j >>= 1) {
      __syncthreads();
      uint32_t own = s[t], other = s[t ^ j];
      __syncthreads();
      s[t] = ((t & j) == 0) == ((t & k) == 0) ? min(own, other) : max(own, other);
    }
  keys[t] = s[t];
}

__global__ void intrinsics(long long *out, unsigned bits, float real) {
  int t = threadIdx.x, odd = __syncthreads_count(t % 2), all = __syncthreads_and(t < 39),
      any = __syncthreads_or(t == 39);
  unsigned present = __ballot_sync(t < 32 ? FULL_MASK : 0xff, true);
  if (t == 32) out[9] = present;
  if (t >= 32) return;
  int from = __shfl_xor_sync(FULL_MASK, t, 7, 8), total = __reduce_add_sync(FULL_MASK, t);
  unsigned alike = __match_any_sync(FULL_MASK, t % 4);
  if (t != 0) return;
  long long results[] = {__popc(bits),
                         __clz(bits),
                         __ffs(bits),
                         __brev(bits),
                         __byte_perm(bits, 0, 0x0123),
                         __umulhi(bits, bits),
                         __float2int_rn(real),
                         __float2int_rz(real * 1e20f),
                         __float_as_int(real)};
  for (int i = 0; i < 9; i++) out[i] = results[i];
  out[10] = odd, out[11] = from, out[12] = alike, out[13] = total, out[14] = all, out[15] = any;
}
