// A space is a kind of memory with totals of its own: the heap, anonymous mappings, a CUDA device.
#pragma once

#include <algorithm>
#include <array>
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

enum class Location : std::uint8_t {
  kHost,
  kCudaHost,  // Taken through CUDA, and not tied to a device.
  kDevice,    // One space for each device, named like "cuda:0".
  kCache,     // Likewise.
};

struct SpaceKind {
  Space first;
  std::string_view name;  // In reports, and in MEMWATCH_BUDGET unless it is a cache.
  Location location;
  std::string_view timeline_series;  // Empty if the timeline leaves it out.

  [[nodiscard]] constexpr bool is_per_device() const { return location >= Location::kDevice; }
};

// In the order of Space.
inline constexpr std::array kSpaceKinds = {
    SpaceKind{Space::kHeap, "heap", Location::kHost, "heap"},
    SpaceKind{Space::kMapped, "mapped", Location::kHost, "mapped"},
    SpaceKind{Space::kPinned, "pinned", Location::kCudaHost, ""},
    SpaceKind{Space::kManaged, "managed", Location::kCudaHost, ""},
    SpaceKind{Space::kFirstDevice, "cuda", Location::kDevice, "device"},
    SpaceKind{Space::kFirstCache, "torch", Location::kCache, ""},
};

// The place in kSpaceKinds. It is valid for any byte, as a damaged ledger may hold.
constexpr std::size_t kind_index(Space space) {
  std::size_t index = kSpaceKinds.size() - 1;
  while (kSpaceKinds[index].first > space) --index;
  return index;
}
constexpr const SpaceKind& kind_of(Space space) { return kSpaceKinds[kind_index(space)]; }

// One figure for each entry of kSpaceKinds.
using PerSpaceKind = std::array<std::uint64_t, kSpaceKinds.size()>;

constexpr bool is_host(Space space) { return kind_of(space).location == Location::kHost; }
constexpr bool is_cuda(Space space) { return !is_host(space); }
constexpr bool is_cache(Space space) { return kind_of(space).location == Location::kCache; }
constexpr bool is_device(Space space) { return kind_of(space).location == Location::kDevice; }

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
  out << kind_of(space).name;
  return kind_of(space).is_per_device() ? out << ':' << device_of(space) : out;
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
