// The stretches of one process between its calls of memwatch_mark.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/site.h"

namespace memwatch::report {

struct PhaseUsage {
  std::uint64_t peak_bytes = 0;
  std::uint64_t rise_bytes = 0;  // From the live bytes at its start to its peak.
  std::int64_t kept_bytes = 0;   // Live at its end, less live at its start.
};

// Stretches with one name are one phase: the highest peak and rise, and the sum of what they kept.
struct Phase {
  // Before the first mark, and after one with no name.
  static constexpr std::string_view kUnmarked = "(unmarked)";

  std::string name;
  std::uint64_t count = 0;
  bool is_last = false;  // The process is in it, or ended in it.
  std::map<Space, PhaseUsage> memory;
};

struct Phases {
  std::vector<Phase> listed;   // In order of their first mark. Empty for a process with no mark.
  std::uint64_t unlisted = 0;  // Stretches that gave way to ones that rose more.
};

}  // namespace memwatch::report
