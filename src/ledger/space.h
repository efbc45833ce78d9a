// A space is a kind of memory with totals of its own: the heap, anonymous mappings, a CUDA device.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/text_buffer.h"
#include "base/units.h"

namespace memwatch::ledger {

enum class Space : std::uint8_t { kHeap, kMapped, kFirstDevice };

inline constexpr std::size_t kMaxDevices = 32;
inline constexpr std::size_t kSpaceCount =
    static_cast<std::size_t>(Space::kFirstDevice) + kMaxDevices;

constexpr std::size_t index_of(Space space) { return static_cast<std::size_t>(space); }
constexpr bool is_device(Space space) { return space >= Space::kFirstDevice; }

// Devices past the limit share the last space.
constexpr Space device_space(std::size_t device) {
  return static_cast<Space>(index_of(Space::kFirstDevice) + std::min(device, kMaxDevices - 1));
}

inline TextWriter& operator<<(TextWriter& out, Space space) {
  if (!is_device(space)) return out << (space == Space::kHeap ? "heap" : "mapped");
  return out << "cuda:" << index_of(space) - index_of(Space::kFirstDevice);
}

// The boundary between PyTorch's small and large pools.
inline constexpr std::uint64_t kLargestSmallBlock = kMiB;
constexpr bool is_large(std::uint64_t bytes) { return bytes > kLargestSmallBlock; }

}  // namespace memwatch::ledger
