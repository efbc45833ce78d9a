// Prints what reaches PyTorch's own profiler.
#include <cstdio>

#include "torch_cache.h"

void c10::reportMemoryUsageToProfiler(void* /*address*/, std::int64_t change, std::size_t allocated,
                                      std::size_t reserved, Device device) {
  std::printf("usage %ld %zu %zu %d:%d\n", change, allocated, reserved, device.type, device.index);
}

void c10::reportOutOfMemoryToProfiler(std::int64_t bytes, std::size_t allocated,
                                      std::size_t reserved, Device device) {
  std::printf("refused %ld %zu %zu %d:%d\n", bytes, allocated, reserved, device.type, device.index);
}
