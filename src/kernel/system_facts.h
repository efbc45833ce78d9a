// What the kernel says about a process and the machine, from /proc.
#pragma once

#include <cstdint>

#include "model/facts.h"

namespace memwatch::report {

SystemFacts read_system_facts(int pid);
SharedMemoryUse read_shared_memory_use();

// Cheap to read. All 0 for a process that is gone.
struct Footprint {
  std::uint64_t virtual_bytes = 0;
  std::uint64_t rss_bytes = 0;
  std::uint64_t data_bytes = 0;
  std::uint64_t anonymous_bytes = 0;  // Of the resident ones.
};
Footprint read_footprint(int pid);

// The most that the process has had resident since its exec; 0 if unknown.
std::uint64_t read_peak_rss(int pid);

}  // namespace memwatch::report
