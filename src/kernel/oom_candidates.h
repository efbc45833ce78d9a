// The processes that the OOM killer chooses among.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace memwatch::report {

struct Candidate {
  int pid = 0;
  std::uint64_t bytes = 0;  // Resident, swapped out, and page tables.
  int adjustment = 0;       // Its oom_score_adj.

  // As the kernel's oom_badness, where `limit_bytes` ran out. The highest is killed.
  [[nodiscard]] std::int64_t badness(std::uint64_t limit_bytes) const;
};

// None for a process that is gone, or has been sent SIGKILL. `proc` is where /proc is.
std::optional<Candidate> read_candidate(const std::string& proc, int pid);

std::vector<int> all_processes(const std::string& proc);

}  // namespace memwatch::report
