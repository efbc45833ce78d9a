// The mock machine, set by MOCK_CUDA_* variables. Sizes are in MiB.
#pragma once

#include <cstdint>
#include <cstdlib>

namespace mock {

constexpr std::uint64_t kMiB = 1 << 20;
constexpr int kDevices = 4;

inline std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : std::strtoull(value, nullptr, 10);
}

inline std::uint64_t capacity() { return setting("MOCK_CUDA_CAPACITY", 1024) * kMiB; }
inline std::uint64_t context_bytes() { return 32 * kMiB; }
// What other processes hold of each device.
inline std::uint64_t others_bytes() { return setting("MOCK_CUDA_OTHERS", 0) * kMiB; }

}  // namespace mock
