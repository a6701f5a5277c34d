// For a source with host code, which needs the system's own headers. They come before culua_device.hpp.
#pragma once

// clang-format off
// The C library declares these, or a newer one does, and CUDA gives the names to functions of its own.
#define __expf __system_expf
#define __exp10f __system_exp10f
#define __logf __system_logf
#define __log2f __system_log2f
#define __log10f __system_log10f
#define __sinf __system_sinf
#define __cosf __system_cosf
#define __tanf __system_tanf
#define __tanhf __system_tanhf
#define __powf __system_powf
#define __sincosf __system_sincosf
#define __sinpi __system_sinpi
// With an argument, since glibc also pastes these names into others.
#define sinpi(x) system_sinpi(x)
#define sinpif(x) system_sinpif(x)
#define cospi(x) system_cospi(x)
#define cospif(x) system_cospif(x)
#define rsqrt(x) system_rsqrt(x)
#define rsqrtf(x) system_rsqrtf(x)
#include <math.h>
#undef __expf
#undef __exp10f
#undef __logf
#undef __log2f
#undef __log10f
#undef __sinf
#undef __cosf
#undef __tanf
#undef __tanhf
#undef __powf
#undef __sincosf
#undef __sinpi
#undef sinpi
#undef sinpif
#undef cospi
#undef cospif
#undef rsqrt
#undef rsqrtf
// clang-format on

#include <cstdio>
#include <cstring>
#include <ctime>
#include <float.h>
#include <limits.h>
#include <new>
#include <stdlib.h>
#include <utility>

#define __CULUA_HAS_C_HEADERS

// Kernels get the CPU device's own.
#define malloc __culua_malloc
#define free __culua_free
#define memcpy __culua_memcpy
#define memset __culua_memset
#define clock __culua_clock
#include <culua_device.hpp>
namespace std {
using ::clock;
using ::free;
using ::malloc;
using ::memcpy;
using ::memset;
} // namespace std

// These win over std::min and std::max, as nvcc's do.
inline float min(float a, float b) { return fminf(a, b); }
inline float max(float a, float b) { return fmaxf(a, b); }
inline double min(double a, double b) { return fmin(a, b); }
inline double max(double a, double b) { return fmax(a, b); }

#include <culua_runtime.hpp>
