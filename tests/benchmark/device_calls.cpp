// Prints the ns for a cudaMalloc and its cudaFree.
//   device_calls COUNT
#include <cuda_runtime_api.h>

#include "scenario.h"
#include "timed.h"

int main(int count, char** arguments) {
  EXPECT(count == 2);
  argument = arguments[1];
  print_time_of_repeats(number_argument(), [](std::size_t /*index*/) {
    void* block = nullptr;
    EXPECT(cudaMalloc(&block, 2 * kMiB) == cudaSuccess && cudaFree(block) == cudaSuccess);
  });
}
