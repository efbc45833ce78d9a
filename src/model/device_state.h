// Who had a device's memory at the moment of a failure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace memwatch::report {

struct DeviceUser {
  int pid = 0;  // May be of another PID namespace.
  std::uint64_t bytes = 0;
};

// NVML's view.
struct DeviceUsers {
  std::uint64_t free_bytes = 0;
  std::vector<DeviceUser> processes;
};

struct DeviceState {
  std::string name;
  std::string uuid;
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
  [[nodiscard]] std::uint64_t context_allowance() const;
};

// Divides what is in use between process `pid`, which has `tracked` bytes in blocks, and others.
void apportion(DeviceState& device, std::uint64_t tracked, const std::optional<DeviceUsers>& users,
               int pid);

}  // namespace memwatch::report
