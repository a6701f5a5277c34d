// CUDA C++ for the system's compiler: the keywords, built-in variables and types, and the way into a kernel.
// It includes no system header, so that types are the ones that NVRTC saw, and compiling is quick.
// For what nvcc compiled, culua_system.hpp includes some first.
#pragma once
#include <cpu_abi.h>

// Under --sanitize, gaps keep an overrun of one __shared__ array out of the next.
#ifdef CULUA_WATCHED
#define CULUA_APART __attribute__((aligned(1 << 16)))
#define CULUA_UNWATCHED __attribute__((no_sanitize("thread")))
#define CULUA_INLINE_ALL                                                                                     \
  __attribute__((flatten)) // the compiler has no hook for what a call passes or returns
#else
#define CULUA_APART
#define CULUA_UNWATCHED
#define CULUA_INLINE_ALL
#endif

#define __CUDACC__ 1
#ifdef __CULUA_HAS_C_HEADERS
#define __NVCC__ 1
#else
#define __CUDACC_RTC__ 1
#define CUDART_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)
#endif
#define __CUDA_ARCH_LIST__ __CUDA_ARCH__
#define __global__
#define __device__
#define __host__
#define __constant__
#define __managed__
#define __grid_constant__
#define __shared__ thread_local CULUA_APART // a block's threads all run on one thread of the host
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((void)0)
#define __INTADDR__(address) (address)
#define NULL __null

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef long clock_t;

#define CULUA_VECTORS(name, T)                                                                               \
  struct name##1 {                                                                                           \
    T x;                                                                                                     \
  };                                                                                                         \
  struct __align__(2 * sizeof(T)) name##2 {                                                                  \
    T x, y;                                                                                                  \
  };                                                                                                         \
  struct name##3 {                                                                                           \
    T x, y, z;                                                                                               \
  };                                                                                                         \
  struct __align__(sizeof(T) < 8 ? 4 * sizeof(T) : 16) name##4 {                                             \
    T x, y, z, w;                                                                                            \
  };                                                                                                         \
  inline name##1 make_##name##1(T x) { return {x}; }                                                         \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                                 \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                                         \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
// clang-format off
CULUA_VECTORS(char, signed char) CULUA_VECTORS(uchar, unsigned char)
CULUA_VECTORS(short, short) CULUA_VECTORS(ushort, unsigned short)
CULUA_VECTORS(int, int) CULUA_VECTORS(uint, unsigned)
CULUA_VECTORS(long, long) CULUA_VECTORS(ulong, unsigned long)
CULUA_VECTORS(longlong, long long) CULUA_VECTORS(ulonglong, unsigned long long)
CULUA_VECTORS(float, float) CULUA_VECTORS(double, double)

struct dim3 {
  // clang-format on
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};

static __shared__ uint3 threadIdx, blockIdx;
static __shared__ dim3 blockDim, gridDim;
constexpr int warpSize = CPU_WARP;

#ifndef __CULUA_HAS_C_HEADERS
extern "C" {
int printf(const char *, ...);
int dprintf(int, const char *, ...);
int snprintf(char *, size_t, const char *, ...);
}
inline void *operator new(size_t, void *place) noexcept { return place; }
#endif

// Every `extern __shared__` array is the same memory.
extern "C" {
alignas(128) __shared__ unsigned char __culua_shared[CPU_SHARED_BYTES + CPU_SHARED_CANARY];
}

namespace __culua {
static const CpuServices *services;

CULUA_UNWATCHED inline void *copy(void *to, const void *from, size_t bytes) {
  return __builtin_memcpy(to, from, bytes);
}
CULUA_UNWATCHED inline void *fill(void *to, int byte, size_t bytes) {
  return __builtin_memset(to, byte, bytes);
}
} // namespace __culua

#ifdef CULUA_WATCHED
#include <culua_watch.hpp>
#else
static inline void *malloc(size_t bytes) { return __culua::services->allocate(bytes); }
static inline void free(void *memory) { __culua::services->release(memory); }
namespace __culua {
inline void watch(const volatile void *, size_t, CpuUse, unsigned) {}
inline const CpuServices *waits() { return services; }
} // namespace __culua
#endif

inline void *memcpy(void *to, const void *from, size_t bytes) {
  __culua::watch(from, bytes, CPU_READ, 1);
  __culua::watch(to, bytes, CPU_WRITE, 1);
  return __culua::copy(to, from, bytes);
}
inline void *memset(void *to, int byte, size_t bytes) {
  __culua::watch(to, bytes, CPU_WRITE, 1);
  return __culua::fill(to, byte, bytes);
}

namespace __culua {
template <class T> struct Same { using Type = T; };
template <class T> using Exactly = typename Same<T>::Type; // takes no part in deducing T

template <class To, class From> To bits(From from) {
  To to{};
  __builtin_memcpy(&to, &from, sizeof from < sizeof to ? sizeof from : sizeof to);
  return to;
}

template <class T> struct Unpacked {
  alignas(T) char bytes[sizeof(T)];
  explicit Unpacked(const void *from) { __builtin_memcpy(bytes, from, sizeof bytes); }
  T &operator*() { return *reinterpret_cast<T *>(bytes); }
};

template <size_t... I> struct Indices {};

template <class... A, size_t... I, class Body>
void with_arguments(void **arguments, Indices<I...>, Body body) {
  body(*Unpacked<A>(arguments[I])...);
}

template <class... A, class Body> void enter(void (*)(A...), const CpuBlock *block, Body body) {
  gridDim = {block->grid[0], block->grid[1], block->grid[2]};
  blockDim = {block->size[0], block->size[1], block->size[2]};
  blockIdx = {block->index[0], block->index[1], block->index[2]};
  with_arguments<A...>(block->arguments, Indices<__integer_pack(sizeof...(A))...>{}, body);
}

template <auto Kernel> __attribute__((flatten)) void run_block(const CpuBlock *block) {
  enter(Kernel, block, [](auto... arguments) {
    for (unsigned z = 0; z < blockDim.z; z++)
      for (unsigned y = 0; y < blockDim.y; y++)
        for (unsigned x = 0; x < blockDim.x; x++) {
          threadIdx = {x, y, z};
          Kernel(arguments...);
        }
  });
}

template <auto Kernel> CULUA_INLINE_ALL void run_thread(const CpuBlock *block, unsigned thread) {
  threadIdx = {thread % block->size[0], thread / block->size[0] % block->size[1],
               thread / block->size[0] / block->size[1]};
  enter(Kernel, block, [](auto... arguments) { Kernel(arguments...); });
}

inline unsigned char *dynamic_shared() { return __culua_shared; }

template <auto Kernel, bool Synchronizes> constexpr CpuExport kernel(const char *symbol, bool is_dynamic) {
  if constexpr (Synchronizes)
    return {symbol, nullptr, run_thread<Kernel>, is_dynamic ? dynamic_shared : nullptr};
  else
    return {symbol, run_block<Kernel>, nullptr, is_dynamic ? dynamic_shared : nullptr};
}

template <class T> constexpr CpuExport variable(const char *symbol, T &object) {
  return {symbol, nullptr, nullptr, nullptr, __builtin_addressof(object), sizeof object};
}

extern "C" char __culua_statics[], __culua_statics_end[]; // from static_locals.ld
CULUA_UNWATCHED inline CpuExport static_locals() {
  return {CPU_STATIC_LOCALS, nullptr,         nullptr,
          nullptr,           __culua_statics, size_t(__culua_statics_end - __culua_statics)};
}

CULUA_UNWATCHED inline void assert_failed(const char *file, int line, const char *condition) {
  static int reported;
  while (__atomic_exchange_n(&reported, 1, __ATOMIC_RELAXED)) {
  } // until the first has ended the process
  dprintf(2, "%s:%d: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n", file, line, blockIdx.x,
          blockIdx.y, blockIdx.z, threadIdx.x, threadIdx.y, threadIdx.z, condition);
  services->fault("device assert failed");
}

struct Place { // how the sanitizer's description of any check begins
  const char *file;
  unsigned line;
};

CULUA_UNWATCHED inline void refuse(const void *checked, const char *what, const char *remedy) {
  const Place *place = static_cast<const Place *>(checked);
  const char *slash = __builtin_strrchr(place->file, '/');
  char message[512];
  snprintf(message, sizeof message, "line %u of %s needs a GPU for %s (%s)", place->line,
           slash ? slash + 1 : place->file, what, remedy);
  services->fault(message);
}
} // namespace __culua

#define assert(condition)                                                                                    \
  (__culua::keeps_asserts(CULUA_TEXT(NDEBUG)) && !(condition)                                                \
       ? __culua::assert_failed(__FILE__, __LINE__, #condition)                                              \
       : (void)0)
#define CULUA_QUOTE(...) #__VA_ARGS__
#define CULUA_TEXT(...) CULUA_QUOTE(__VA_ARGS__)
namespace __culua {
// NDEBUG is defined, if at all, after this header: where it is not, it expands to its own name.
constexpr bool keeps_asserts(const char *expansion) { return expansion[0] == 'N'; }
} // namespace __culua

// C++ leaves these undefined. A GPU clamps them and a CPU may not, so the compiler calls here in their place.
extern "C" void __ubsan_handle_float_cast_overflow_abort(void *place, void *) {
  __culua::refuse(place, "a cast of NaN, or of a float that its integer type cannot hold",
                  "clamp it first, or use __float2int_rz or its kin");
}
extern "C" void __ubsan_handle_shift_out_of_bounds_abort(void *place, void *, void *) {
  __culua::refuse(place, "a shift by a negative count, or by the type's width or more",
                  "mask the count, or shift a wider type");
}
extern "C" void __ubsan_handle_divrem_overflow_abort(void *, void *, void *) {
  __culua::services->fault("integer division by zero");
}

inline void __trap() { __culua::services->fault("a trap or another exception"); }
inline long long clock64() { return __culua::services->nanoseconds(); }
inline clock_t clock() { return clock64(); }

#define CULUA_DYNAMIC_SHARED(symbol) asm(".hidden " symbol "\n.set " symbol ", __culua_shared");
#define CULUA_CONNECT(exports)                                                                               \
  extern "C" CULUA_UNWATCHED __attribute__((visibility("default"))) const CpuExport *culua_connect(          \
      const CpuServices *__given) {                                                                          \
    __culua::services = __given;                                                                             \
    return exports;                                                                                          \
  }

#include <culua_math.hpp>
#include <culua_threads.hpp>

// Only the source tells a thread that leaves before a barrier from one that passes it by.
#ifdef CULUA_WATCHED
// clang-format off
#define return if (__culua::note_return(__func__)) __builtin_unreachable(); else return
// clang-format on
#endif
