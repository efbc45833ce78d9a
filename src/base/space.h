// A space is a kind of memory with totals of its own: the heap, anonymous mappings, a CUDA device.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/text_buffer.h"
#include "base/units.h"

namespace memwatch {

inline constexpr std::size_t kMaxDevices = 16;

// A cache space holds the tensors that PyTorch has placed in its segments of one device. Those
// bytes are part of the device's space, so the two are never added.
enum class Space : std::uint8_t {
  kHeap,
  kMapped,
  kPinned,
  kManaged,
  kFirstDevice,
  kFirstCache = kFirstDevice + kMaxDevices,
};

constexpr std::size_t index_of(Space space) { return static_cast<std::size_t>(space); }
inline constexpr std::size_t kSpaceCount = index_of(Space::kFirstCache) + kMaxDevices;

constexpr bool is_host(Space space) { return space <= Space::kMapped; }
constexpr bool is_cuda(Space space) { return space >= Space::kPinned; }
constexpr bool is_cache(Space space) { return space >= Space::kFirstCache; }
constexpr bool is_device(Space space) { return space >= Space::kFirstDevice && !is_cache(space); }

// Devices past the limit share the last space.
constexpr Space device_space(std::size_t device) {
  return static_cast<Space>(index_of(Space::kFirstDevice) + std::min(device, kMaxDevices - 1));
}

// These two take a device's space or a cache's.
constexpr std::size_t device_of(Space space) {
  return (index_of(space) - index_of(Space::kFirstDevice)) % kMaxDevices;
}
constexpr Space cache_in(Space space) {
  return static_cast<Space>(index_of(Space::kFirstCache) + device_of(space));
}

inline TextWriter& operator<<(TextWriter& out, Space space) {
  switch (space) {
    case Space::kHeap: return out << "heap";
    case Space::kMapped: return out << "mapped";
    case Space::kPinned: return out << "pinned";
    case Space::kManaged: return out << "managed";
    default: return out << (is_cache(space) ? "torch:" : "cuda:") << device_of(space);
  }
}

inline std::optional<Space> space_named(std::string_view name) {
  for (std::size_t index = 0; index < kSpaceCount; ++index) {
    TextBuffer<16> text;
    if ((text << static_cast<Space>(index)).view() == name) return static_cast<Space>(index);
  }
  return std::nullopt;
}

// The boundary between PyTorch's small and large pools.
inline constexpr std::uint64_t kLargestSmallBlock = kMiB;
constexpr bool is_large(std::uint64_t bytes) { return bytes > kLargestSmallBlock; }

}  // namespace memwatch
