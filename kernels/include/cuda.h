// Device code has all else that it can use of this header built in.
#define CUDA_VERSION CUDART_VERSION
