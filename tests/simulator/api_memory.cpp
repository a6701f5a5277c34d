// The driver's memory, which is the host's own; and its fills and copies.
#include "api.hpp"
#include "host_clock.hpp"
#include "settings.hpp"

#include <cstring>
#include <map>
#include <sys/mman.h>

// A larger fill takes its time but writes nothing, so that a test can hold gigabytes.
constexpr size_t LARGEST_REAL_FILL = 64 << 20;
constexpr size_t SMALLEST_KERNEL_FILL = 16 << 10;

using Ranges = std::map<CUdeviceptr, size_t>;
static Ranges allocated, pinned;
static size_t used;

static void *pointer(CUdeviceptr address) { return reinterpret_cast<void *>(address); }

static bool holds(const Ranges &ranges, CUdeviceptr address) {
  auto after = ranges.upper_bound(address);
  if (after == ranges.begin()) return false;
  const auto &[start, bytes] = *--after;
  return address < start + bytes;
}

CUresult cuMemGetInfo(size_t *available, size_t *total) {
  *total = card::MEMORY;
  return give(available, card::MEMORY - used);
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  if (bytes > card::MEMORY - used) return CUDA_ERROR_OUT_OF_MEMORY;
  void *memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
  host_clock::spend(100e-6);
  used += bytes;
  *address = reinterpret_cast<CUdeviceptr>(memory);
  return give(&allocated[*address], bytes);
}

CUresult cuMemFree(CUdeviceptr address) {
  const auto block = allocated.extract(address);
  if (!block) return CUDA_ERROR_INVALID_VALUE;
  timeline::wait_for(nullptr);
  card::begin_clearing(host_clock::now(), block.mapped());
  used -= block.mapped();
  return munmap(pointer(address), block.mapped()) == 0 ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}

CUresult cuMemHostRegister(void *memory, size_t bytes, unsigned) {
  if (!settings().registers) return CUDA_ERROR_NOT_SUPPORTED;
  return give(&pinned[reinterpret_cast<CUdeviceptr>(memory)], bytes);
}

CUresult cuMemHostUnregister(void *memory) {
  return pinned.erase(reinterpret_cast<CUdeviceptr>(memory)) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemHostAlloc(void **memory, size_t bytes, unsigned) {
  *memory = malloc(bytes);
  return *memory ? give(&pinned[reinterpret_cast<CUdeviceptr>(*memory)], bytes) : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFreeHost(void *memory) {
  const CUresult status = cuMemHostUnregister(memory);
  if (status == CUDA_SUCCESS) free(memory);
  return status;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *memory, unsigned) {
  *address = reinterpret_cast<CUdeviceptr>(memory);
  return holds(pinned, *address) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static card::Cost transfer_cost(size_t bytes) {
  return {.seconds = card::EMPTY_KERNEL, .memory_seconds = bytes / settings().transfer_rate};
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  const double bus_rate = 50e9;
  Operation copy = {.kind = Operation::KERNEL, .cost = transfer_cost(bytes)};
  copy.effect = [=](double) { memmove(pointer(to), pointer(from), bytes); };
  if (holds(allocated, to) && holds(allocated, from)) return submit(stream, copy);
  copy.cost = {.seconds = card::EMPTY_KERNEL + bytes / bus_rate};
  const CUresult status = submit(stream, copy);
  const bool is_pageable = !holds(pinned, holds(allocated, to) ? from : to);
  return status == CUDA_SUCCESS && is_pageable ? cuStreamSynchronize(stream) : status;
}

template <class T> static CUresult fill(CUdeviceptr to, T pattern, size_t count, CUstream stream) {
  const size_t bytes = count * sizeof pattern;
  Operation work = {.kind = Operation::KERNEL, .cost = transfer_cost(bytes)};
  if (bytes < SMALLEST_KERNEL_FILL) work = {.kind = Operation::SMALL_FILL, .cost = transfer_cost(0)};
  if (bytes <= LARGEST_REAL_FILL)
    work.effect = [=](double) { std::fill_n(static_cast<T *>(pointer(to)), count, pattern); };
  return submit(stream, work);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char pattern, size_t count, CUstream stream) {
  return fill(to, pattern, count, stream);
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short pattern, size_t count, CUstream stream) {
  return fill(to, pattern, count, stream);
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned pattern, size_t count, CUstream stream) {
  return fill(to, pattern, count, stream);
}
