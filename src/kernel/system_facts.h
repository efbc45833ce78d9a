// What the kernel says about a process and the machine, from /proc.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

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

SystemFacts read_system_facts(int pid);

// The most that the process has had resident since its exec; 0 if unknown.
std::uint64_t read_peak_rss(int pid);

}  // namespace memwatch::report
