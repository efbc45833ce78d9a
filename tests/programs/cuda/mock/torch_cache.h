#pragma once

#include <cstddef>
#include <cstdint>

// As c10/core/Allocator.h declares them.
namespace c10 {
struct Device {
  std::int8_t type;
  std::int8_t index;
};
void reportMemoryUsageToProfiler(void* address, std::int64_t change, std::size_t allocated,
                                 std::size_t reserved, Device device);
void reportOutOfMemoryToProfiler(std::int64_t bytes, std::size_t allocated, std::size_t reserved,
                                 Device device);
}  // namespace c10

// Null when there is no memory, or the cache would grow past `cap`.
void* cache_allocate(std::size_t bytes, std::size_t cap = SIZE_MAX);
void cache_free(void* address, std::size_t bytes);
