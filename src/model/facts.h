// What the rules of diagnosis are given, from the kernel, NVML and the process itself. None of it
// is saved.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/alarm.h"
#include "model/devices.h"

namespace memwatch::report {

// Zero or empty where /proc gave no answer.
struct SystemFacts {
  std::uint64_t ram_bytes = 0;
  std::uint64_t swap_bytes = 0;
  std::uint64_t available_bytes = 0;
  int overcommit_mode = 0;
  std::uint64_t committed_bytes = 0;
  std::uint64_t commit_limit_bytes = 0;
  std::uint64_t commit_reserve_bytes = 0;  // Kept back from this process for root and for recovery.
  std::uint64_t max_map_count = 0;

  std::optional<std::uint64_t> address_space_limit;
  std::optional<std::uint64_t> data_limit;
  std::optional<std::uint64_t> process_limit;
  std::uint64_t thread_count = 0;
  std::uint64_t virtual_bytes = 0;
  std::uint64_t data_bytes = 0;
  std::uint64_t rss_bytes = 0;

  std::uint64_t map_count = 0;
  std::uint64_t file_bytes = 0;      // Accessible mappings of libraries and other files.
  std::uint64_t reserved_bytes = 0;  // Mappings that cannot be accessed.
  std::uint64_t ledger_bytes = 0;
  std::string commonest_mapping;  // A file's path, or "anonymous memory".
  std::uint64_t commonest_mapping_count = 0;
};

// See ledger::InsideFacts.
struct InProcessFigures {
  std::uint64_t memwatch_bytes = 0;
  std::uint64_t malloc_bytes = 0;
  std::uint64_t limit_bytes = 0;
  std::uint64_t limited_bytes = 0;
};

// NVML's view.
struct DeviceUsers {
  std::uint64_t free_bytes = 0;
  std::vector<DeviceUser> processes;
};

// What the kernel's counts of OOM kills say of one process's death.
struct KillEvidence {
  bool has_counter = false;
  bool by_oom_killer = false;
  std::optional<Limit> limit;  // The one that was reached, if that is known.

  // Why an OOM kill at about that time was not this death.
  enum Alibi : std::uint8_t { kNone, kOutlivedIt, kTooSmall };
  Alibi alibi = kNone;
  std::optional<Limit> throttle = std::nullopt;  // The memory.high that its cgroup was at.
};

// How full /dev/shm is.
struct SharedMemoryUse {
  std::uint64_t total_bytes = 0;
  std::uint64_t free_bytes = 0;

  [[nodiscard]] bool is_full() const { return total_bytes != 0 && free_bytes <= total_bytes / 10; }
};

}  // namespace memwatch::report
