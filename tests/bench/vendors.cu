// Other people's kernels, behind host functions.
#include <cub/device/device_reduce.cuh>
#include <cublas_v2.h>

cublasStatus_t gemm(int n, const float *a, const float *b, float *c, cudaStream_t stream) {
  static cublasHandle_t handle;
  const float one = 1, zero = 0;
  if (!handle) cublasCreate(&handle);
  cublasSetStream(handle, stream);
  return cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b, n, a, n, &zero, c, n);
}

cudaError_t reduce(int n, const float *x, float *total, char *room, size_t room_bytes, cudaStream_t stream) {
  return cub::DeviceReduce::Sum(room, room_bytes, x, total, n, stream);
}

// gpu.bench runs several kernels as a graph. These let the profiler see them run in that way too.
static cudaStream_t capturing;
static cudaGraphExec_t kept;

template <class Work> static cudaError_t keep(Work work) {
  cudaGraph_t graph;
  if (!capturing) cudaStreamCreateWithFlags(&capturing, cudaStreamNonBlocking);
  cudaStreamBeginCapture(capturing, cudaStreamCaptureModeRelaxed);
  work();
  cudaStreamEndCapture(capturing, &graph);
  return cudaGraphInstantiate(&kept, graph, 0);
}

cudaError_t keep_gemm(int n, const float *a, const float *b, float *c) {
  return keep([&] { gemm(n, a, b, c, capturing); });
}

cudaError_t keep_reduce(int n, const float *x, float *total, char *room, size_t room_bytes) {
  return keep([&] { reduce(n, x, total, room, room_bytes, capturing); });
}

cudaError_t run_kept(cudaStream_t stream) { return cudaGraphLaunch(kept, stream); }
