// The driver's modules and launches. A kernel is known by its symbol; its compiled code is never run.
#include "api.hpp"
#include "descriptors.hpp"
#include "host/base/generations.h"
#include "runtime.hpp"
#include "settings.hpp"

#include <cstring>
#include <elf.h>
#include <string>

using Arguments = std::vector<uint64_t>; // every parameter is taken to be 64 bits wide

struct Kernel {
  const char *name; // as it is mangled
  size_t parameters;
  void (*model)(const Arguments &, Operation &);
  const RuntimeKernel *runtime = nullptr;
  CUresult (*fault)(const Arguments &) = nullptr;
};

static double real(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static void empty(const Arguments &, Operation &) {}

static void read(const Arguments &given, Operation &launch) {
  const size_t bytes = given[1] * 16;
  launch.cost.memory_seconds = bytes / card::BANDWIDTH;
  launch.flushes = bytes >= card::L2;
}

static void pause(const Arguments &given, Operation &launch) { launch.cost.cycles = given[0]; }

static void clock_rate(const Arguments &given, Operation &launch) {
  launch.cost.seconds += given[1] * 1e-9;
  launch.effect = [result = given[0]](double start) {
    *reinterpret_cast<double *>(result) = card::clock_at(start);
  };
}

// The tests' compute(double seconds, double power), whose true time is `seconds` at the nominal clock.
static void compute(const Arguments &given, Operation &launch) {
  launch.cost = {.cycles = real(given[0]) * card::NOMINAL_CLOCK, .power = real(given[1])};
}

// The tests' traffic(double seconds), which is bound by memory.
static void traffic(const Arguments &given, Operation &launch) {
  launch.cost = {.memory_seconds = real(given[0])};
}

// The tests' increment(int *x, long long at).
static void increment(const Arguments &given, Operation &launch) {
  launch.effect = [=](double) { reinterpret_cast<int *>(given[0])[int64_t(given[1])]++; };
}

// culua doctor's twice(int n, const float *x, float *y).
static void twice(const Arguments &given, Operation &launch) {
  launch.effect = [=](double) {
    for (int i = 0; i < int(given[0]); i++)
      reinterpret_cast<float *>(given[2])[i] = 2 * reinterpret_cast<float *>(given[1])[i];
  };
}

// These five are of tests/programs/descriptors.cu. texel_*(texture, coordinates..., float *out):
static void texel(const Arguments &given, Operation &launch) {
  size_t at[3] = {};
  std::copy(given.begin() + 1, given.end() - 1, at);
  launch.effect = [=](double) {
    *reinterpret_cast<float *>(given.back()) = grid_of(given[0]).at(at[0], at[1], at[2]);
  };
}

// bump_surface and bump_box(descriptor, x, y).
static void bump(const Arguments &given, Operation &launch) {
  launch.effect = [=](double) {
    const Grid &grid = grid_of(given[0]);
    for (size_t y = 0; y < grid.box_height; y++)
      for (size_t x = 0; x < grid.box_width; x++) grid.at(given[1] + x, given[2] + y)++;
  };
}

static void recurse(const Arguments &given, Operation &launch) {
  launch.effect = [=](double) { *reinterpret_cast<int *>(given[1]) = int(given[0]); };
}

static CUresult overflow(const Arguments &given) {
  const size_t frame_bytes = 80;
  size_t stack;
  const CUresult status = cuCtxGetLimit(&stack, CU_LIMIT_STACK_SIZE);
  return given[0] * frame_bytes > stack ? CUDA_ERROR_ILLEGAL_ADDRESS : status;
}

static CUresult trap(const Arguments &) { return CUDA_ERROR_LAUNCH_FAILED; }

static const Kernel MODELS[] = {
    {"5culua7nothing", 0, empty},
    {"5culua4read", 2, read},
    {"5culua4hold", 0, empty},
    {"5culua6demote", 0, empty},
    {"5culua5pause", 1, pause},
    {"5culua10clock_rate", 2, clock_rate},
    {"7compute", 2, compute},
    {"7traffic", 1, traffic},
    {"9increment", 2, increment},
    {"5twice", 3, twice},
    {"8texel_1d", 3, texel},
    {"8texel_2d", 4, texel},
    {"8texel_3d", 5, texel},
    {"8texel_in", 4, texel},
    {"12bump_surface", 3, bump},
    {"8bump_box", 3, bump},
    {"7recurse", 2, recurse, nullptr, overflow},
    {"5crash", 0, empty, nullptr, trap},
};

static const Kernel *find_kernel(const char *symbol) {
  static std::deque<Kernel> really_run;
  for (const Kernel &kernel : MODELS)
    if (strstr(symbol, kernel.name)) return &kernel;
  for (const RuntimeKernel *kernel = RUNTIME_KERNELS; kernel->name; kernel++) {
    const std::string mangled = "5culua" + std::to_string(strlen(kernel->name)) + kernel->name;
    if (strstr(symbol, mangled.c_str()))
      return &really_run.emplace_back(Kernel{kernel->name, kernel->parameters, empty, kernel});
  }
  static const Kernel unknown = {};
  return &unknown;
}

// A cubin's header tells its architecture, and a note in one from CUDA 13 the release that made it.
static CUresult admit(const void *image) {
  const auto &header = *static_cast<const Elf64_Ehdr *>(image);
  const int arch = (header.e_ident[EI_ABIVERSION] < 8 ? header.e_flags : header.e_flags >> 8) & 0xff;
  if (!architecture_runs(settings().arch, arch)) return CUDA_ERROR_NO_BINARY_FOR_GPU;
  const std::string_view contents(static_cast<const char *>(image), header.e_shoff);
  const bool is_from_13 = contents.find("tools, release 13.") != contents.npos;
  return is_from_13 && settings().driver < 13000 ? CUDA_ERROR_INVALID_IMAGE : CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  static char any;
  if (const CUresult refusal = admit(image)) return refusal;
  return give(module, reinterpret_cast<CUmodule>(&any));
}

CUresult cuModuleUnload(CUmodule) { return CUDA_SUCCESS; }
CUresult cuModuleGetGlobal(CUdeviceptr *, size_t *, CUmodule, const char *) { return CUDA_ERROR_NOT_FOUND; }

CUresult cuModuleGetFunction(CUfunction *function, CUmodule, const char *symbol) {
  return give(function, reinterpret_cast<CUfunction>(const_cast<Kernel *>(find_kernel(symbol))));
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction) {
  return give(value, attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0);
}

CUresult cuFuncSetAttribute(CUfunction, CUfunction_attribute, int) { return CUDA_SUCCESS; }

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction, int threads, size_t) {
  return give(blocks, std::min(2048 / threads, 32));
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned, unsigned, unsigned, unsigned,
                        unsigned, unsigned, CUstream stream, void **arguments, void **) {
  const Kernel &kernel = *reinterpret_cast<Kernel *>(function);
  if (!kernel.model) return CUDA_ERROR_NOT_SUPPORTED;
  Arguments given(kernel.parameters);
  for (size_t i = 0; i < given.size(); i++) memcpy(&given[i], arguments[i], sizeof given[i]);
  if (const CUresult fault = kernel.fault ? kernel.fault(given) : CUDA_SUCCESS) return fault;
  Operation launch = {.kind = Operation::KERNEL, .cost = {.seconds = card::EMPTY_KERNEL}};
  kernel.model(given, launch);
  if (const RuntimeKernel *runtime = kernel.runtime) {
    if (runtime->bytes_per_item)
      launch.cost.memory_seconds = given[1] * runtime->bytes_per_item / card::BANDWIDTH;
    launch.effect = [=](double) { runtime->run(blocks, given.data()); };
  }
  return submit(stream, std::move(launch));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *shape, CUfunction function, void **arguments, void **extra) {
  return cuLaunchKernel(function, shape->gridDimX, shape->gridDimY, shape->gridDimZ, shape->blockDimX,
                        shape->blockDimY, shape->blockDimZ, shape->sharedMemBytes, shape->hStream, arguments,
                        extra);
}
