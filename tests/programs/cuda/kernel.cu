// An ordinary nvcc program.
#include <cstdio>

__global__ void fill(float* values) { values[blockIdx.x * blockDim.x + threadIdx.x] = 2.5F; }

int main() {
  constexpr int kCount = 1 << 20;
  float* values = nullptr;
  const cudaError_t result = cudaMalloc(&values, kCount * sizeof(float));
  if (result != cudaSuccess) return result;
  fill<<<kCount / 256, 256>>>(values);
  float last = 0;
  cudaMemcpy(&last, values + kCount - 1, sizeof last, cudaMemcpyDeviceToHost);
  std::printf("%.1f\n", last);
  return cudaFree(values);
}
