// Each way in which a kernel comes by its data. The argument chooses one, and its kernel has the same name.
#include <cuda.h>

#include <atomic>
#include <cooperative_groups.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

constexpr int N = 256;

static std::vector<float> ramp(size_t count) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; i++) values[i] = i % 1000 + 1;
  return values;
}

static float *filled(void *memory, size_t count = N) {
  cudaMemcpy(memory, ramp(count).data(), count * sizeof(float), cudaMemcpyDefault);
  return static_cast<float *>(memory);
}

static float *floats(size_t count = N) {
  void *memory;
  cudaMalloc(&memory, count * sizeof(float));
  return filled(memory, count);
}

__constant__ float factor;
__device__ float total[N], *hidden;
__global__ void variables() { total[threadIdx.x] += factor * hidden[threadIdx.x]; }

static void run_variables() {
  const float three = 3, *data = floats(1 << 20);
  cudaMemcpyToSymbol(factor, &three, sizeof three);
  cudaMemcpyToSymbol(hidden, &data, sizeof data);
  for (int i = 0; i < 2; i++) variables<<<1, N>>>();
}

__global__ void addressed(float *x) { x[threadIdx.x] += total[threadIdx.x] + 1; }

static void run_addressed() {
  void *address;
  cudaGetSymbolAddress(&address, total);
  addressed<<<1, N>>>(filled(address));
}

struct Node {
  Node *next;
  float *values;
};

__global__ void linked(Node first, float *sum) {
  for (const Node *node = &first; node; node = node->next) sum[threadIdx.x] += node->values[threadIdx.x]++;
}

static void run_linked() {
  Node first = {nullptr, floats()};
  for (int i = 0; i < 3; i++) {
    Node *stored;
    cudaMalloc(&stored, 4 << 20);
    cudaMemcpy(stored, &first, sizeof first, cudaMemcpyHostToDevice);
    first = {stored, floats(1 << 20)};
  }
  linked<<<1, N>>>(first, floats());
}

__global__ void aliased(Node node) { node.values[threadIdx.x]++; }

static void run_aliased() {
  void *address;
  cudaGetSymbolAddress(&address, total);
  aliased<<<1, N>>>({nullptr, static_cast<float *>(address)});
}

#define ADDING(name)                                                                                         \
  __global__ void name(const float *x, float *y) { y[threadIdx.x] += x[threadIdx.x]; }
ADDING(pooled)
ADDING(mapped)
ADDING(pinned)
ADDING(raced)
ADDING(graphed)
ADDING(preadd)
ADDING(add)

static void run_pooled() {
  void *x, *y;
  cudaMallocAsync(&x, N * sizeof(float), 0);
  cudaMallocAsync(&y, 8 << 20, 0);
  pooled<<<1, N>>>(filled(x), filled(y));
}

template <class Function> static Function *from_driver(const char *name, Function *) {
  void *found;
  cudaGetDriverEntryPointByVersion(name, &found, 12000, cudaEnableDefault);
  return reinterpret_cast<Function *>(found);
}
#define DRIVER(name) from_driver(#name, static_cast<decltype(&name)>(nullptr))

// The array runs across two mappings.
static void run_mapped() {
  const size_t page = 2 << 20;
  float *y = floats();
  CUdeviceptr start;
  CUmemAllocationProp wanted = {CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  DRIVER(cuMemAddressReserve)(&start, 32 * page, 0, 0, 0);
  for (int i = 0; i < 2; i++) {
    CUmemGenericAllocationHandle memory;
    DRIVER(cuMemCreate)(&memory, page, &wanted, 0);
    DRIVER(cuMemMap)(start + i * page, page, 0, memory, 0);
  }
  const CUmemAccessDesc access = {wanted.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  DRIVER(cuMemSetAccess)(start, 2 * page, &access, 1);
  mapped<<<1, N>>>(filled(reinterpret_cast<float *>(start + page) - N / 2), y);
}

static void run_pinned() {
  void *y;
  cudaMallocHost(&y, N * sizeof(float));
  pinned<<<1, N>>>(floats(), filled(y));
}

__global__ void meddle(float *x) {
  for (long long start = clock64(); clock64() - start < 20000;) {
  }
  x[threadIdx.x]++;
}

// Another thread keeps changing other parts of the same allocation, on a stream of its own.
static void run_raced() {
  const size_t count = 16 << 20;
  float *pool = floats(count);
  std::atomic<int> launches(0);
  std::atomic<bool> is_done(false);
  std::thread other([&] {
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    for (; !is_done; launches++) meddle<<<1, N, 0, stream>>>(pool + count - N);
  });
  while (launches < 100) {
  }
  raced<<<1, N>>>(pool, pool + N);
  is_done = true;
  other.join();
}

static void run_graphed() {
  float *x = floats(), *y = floats();
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  graphed<<<1, N, 0, stream>>>(x, y);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&ready, graph);
  cudaGraphLaunch(ready, stream);
}

static void run_add() {
  preadd<<<1, N>>>(floats(), floats());
  add<<<1, 2000>>>(nullptr, nullptr); // which the driver refuses
  cudaGetLastError();
  add<<<1, N>>>(floats(), floats());
}

static cudaResourceDesc in_array(unsigned flags) {
  cudaResourceDesc resource = {cudaResourceTypeArray};
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaMallocArray(&resource.res.array.array, &format, 16, 16, flags);
  cudaMemcpy2DToArray(resource.res.array.array, 0, 0, ramp(N).data(), 64, 64, 16, cudaMemcpyHostToDevice);
  return resource;
}

__global__ void textured(cudaTextureObject_t picture, cudaTextureObject_t line, float *y) {
  const int i = threadIdx.x;
  y[i] = tex2D<float>(picture, i % 16 + 1, i / 16 + 0.5f) + tex1Dfetch<float>(line, i);
}

static void run_textured() {
  const cudaResourceDesc array = in_array(0);
  cudaResourceDesc linear = {cudaResourceTypeLinear};
  linear.res.linear = {floats(1 << 20), cudaCreateChannelDesc<float>(), N * sizeof(float)};
  cudaTextureDesc nearest = {}, smooth = {};
  smooth.filterMode = cudaFilterModeLinear;
  cudaTextureObject_t dropped, picture, line;
  cudaCreateTextureObject(&dropped, &array, &nearest, nullptr);
  cudaCreateTextureObject(&picture, &array, &smooth, nullptr);
  cudaCreateTextureObject(&line, &linear, &nearest, nullptr);
  cudaDestroyTextureObject(dropped);
  textured<<<1, N>>>(picture, line, floats());
}

__global__ void surfaced(cudaSurfaceObject_t surface) { surf2Dwrite(1.0f, surface, 0, 0); }

static void run_surfaced() {
  const cudaResourceDesc array = in_array(cudaArraySurfaceLoadStore);
  cudaSurfaceObject_t surface;
  cudaCreateSurfaceObject(&surface, &array);
  surfaced<<<1, 1>>>(surface);
}

__global__ void cooperating(float *x) {
  extern __shared__ float staged[];
  staged[threadIdx.x] = x[(blockIdx.x ^ 1) * N + threadIdx.x];
  cooperative_groups::this_grid().sync();
  x[blockIdx.x * N + threadIdx.x] = staged[threadIdx.x];
}

static void run_cooperating() {
  const int shared = 60000;
  float *x = floats(2 * N);
  void *arguments[] = {&x};
  cudaFuncSetAttribute(cooperating, cudaFuncAttributeMaxDynamicSharedMemorySize, shared);
  cudaLaunchCooperativeKernel(cooperating, 2, N, arguments, shared);
}

__global__ void atomics(const float *x, float *sum) { atomicAdd(sum, x[blockIdx.x * N + threadIdx.x] / 7); }

static void run_atomics() { atomics<<<1024, N>>>(floats(1024 * N), floats()); }

__global__ void printing(float *x) { printf("from the kernel %g\n", x[0]++); }

static void run_printing() { printing<<<1, 1>>>(floats()); }

__global__ void disguised(unsigned long long inverted, float *y) {
  *y = *reinterpret_cast<float *>(~inverted);
}

static void run_disguised() { disguised<<<1, 1>>>(~reinterpret_cast<size_t>(floats(1 << 20)), floats()); }

__global__ void faulting(float *x) { x[1ll << 40] = 1; }

static void run_faulting() { faulting<<<1, 1>>>(floats()); }

#ifdef WITH_HEAP
__global__ void take(float **kept) { *(*kept = static_cast<float *>(malloc(64))) = 7; }
__global__ void heaped(float **kept, float *y) { *y = **kept; }

static void run_heaped() {
  float **kept = reinterpret_cast<float **>(floats());
  take<<<1, 1>>>(kept);
  heaped<<<1, 1>>>(kept, floats());
}
#endif

#define RUN(name)                                                                                            \
  if (strcmp(arguments[1], #name) == 0) run_##name()

int main(int count, char **arguments) {
  if (count != 2) return 2;
  RUN(variables);
  RUN(addressed);
  RUN(linked);
  RUN(aliased);
  RUN(pooled);
  RUN(mapped);
  RUN(pinned);
  RUN(raced);
  RUN(graphed);
  RUN(add);
  RUN(textured);
  RUN(surfaced);
  RUN(cooperating);
  RUN(atomics);
  RUN(printing);
  RUN(disguised);
  RUN(faulting);
#ifdef WITH_HEAP
  RUN(heaped);
#endif
  printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
