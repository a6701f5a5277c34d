// A correct program that uses cuBLAS, Thrust, the driver and a graph, none of which the command line names.
#include <cstdio>
#include <cublas_v2.h>
#include <cuda.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>

__global__ void halve(float *x) { x[threadIdx.x] /= 2; }

static void halve_thrice(float *x) {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t instance;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  halve<<<1, 256, 0, stream>>>(x);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&instance, graph);
  for (int i = 0; i < 3; i++) cudaGraphLaunch(instance, stream);
  cudaStreamSynchronize(stream);
}

int main() {
  const int n = 16;
  const float one = 1, zero = 0;
  thrust::device_vector<float> a(n * n, 1), c(n * n);
  cublasHandle_t handle;
  cublasCreate(&handle);
  cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a.data().get(), n, a.data().get(), n, &zero,
              c.data().get(), n);
  cublasDestroy(handle);
  CUmemorytype type;
  cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)&type);
  halve_thrice(c.data().get());
  printf("%g\n", thrust::reduce(c.begin(), c.end()));
}
