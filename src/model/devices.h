// A process's use of CUDA, beyond the totals.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/memory.h"

namespace memwatch::report {

// PyTorch's caching allocator on one device.
struct Cache {
  bool sees_tensors = false;
  std::uint64_t allocated_bytes = 0;
  std::uint64_t reserved_bytes = 0;
  std::uint64_t small_reserved_bytes = 0;
  std::uint64_t peak_reserved_bytes = 0;
  std::uint64_t retries = 0;  // Refusals that it recovered from by itself.
  std::uint64_t out_of_memory = 0;

  [[nodiscard]] std::uint64_t large_reserved_bytes() const {
    return Figures::at_least_zero(reserved_bytes - small_reserved_bytes);
  }
};

// Name, UUID and size are empty where the driver gave none.
struct Device {
  Space space{};
  std::string name;
  std::string uuid;
  std::uint64_t total_bytes = 0;
  std::optional<Cache> cache;
};

struct Devices {
  bool watched = false;
  bool built_in = false;  // Whether this build could have watched.
  std::vector<Device> used;

  [[nodiscard]] const Device* find(Space space) const {
    const auto found = std::ranges::find(used, space, &Device::space);
    return found == used.end() ? nullptr : &*found;
  }
};

struct DeviceUser {
  int pid = 0;  // May be of another PID namespace.
  std::uint64_t bytes = 0;
};

// Who had a device's memory at the moment of a failure.
struct DeviceState {
  std::string name;
  std::uint64_t total_bytes = 0;  // 0 if unknown.
  std::optional<std::uint64_t> free_bytes;

  // With the free bytes, these add up to the total.
  std::uint64_t tracked_bytes = 0;
  std::uint64_t pool_idle_bytes = 0;
  std::uint64_t graph_bytes = 0;
  std::uint64_t untracked_bytes = 0;  // Includes other processes' while those are unknown.
  std::optional<std::uint64_t> others_bytes;
  std::vector<DeviceUser> others;  // Heaviest first.

  // Part of the tracked bytes.
  std::uint64_t cache_allocated_bytes = 0;
  std::uint64_t cache_reserved_bytes = 0;

  // The most that a process's context, code and libraries are taken to hold.
  [[nodiscard]] std::uint64_t context_allowance() const { return std::min(kGiB, total_bytes / 8); }
};

}  // namespace memwatch::report
