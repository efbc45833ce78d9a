// A library that brings its own runtime, as a Python extension does.
#include <cuda_runtime_api.h>

extern "C" int plugin_allocate(size_t bytes) {
  void* block = nullptr;
  return -cudaMalloc(&block, bytes);
}

extern "C" int plugin_last_error() { return cudaGetLastError(); }
