// One library that stands for CUPTI, the runtime and the driver, as far as `culua profile` sees them. It
// reports what an H100 with CUDA 13 was seen to report. Kernels do not run.
#pragma once
#include <cupti.h>
#include <functional>
#include <string>

// Loads the observer the first time, and does the call between its two callbacks.
cudaError_t observed(CUpti_CallbackDomain domain, int id, const char *name, const void *arguments,
                     const std::function<int()> &work, const char *kernel = nullptr);

// Its times are 0 if it never finishes. It belongs to the present call.
void report_kernel(const char *name, dim3 grid, dim3 block, bool finishes);
void report_copy(cudaMemcpyKind kind, size_t bytes);
void report_module(const std::string &cubin);

// While a launch is being captured, the runtime calls the driver, and the kernels of tests/capture/plain.cu
// run.
bool is_capturing();
void report_allocation(void *start, size_t bytes);
void run_through_driver(const cudaLaunchKernel_v7000_params &call, const char *name);
