#include "kernel/oom_candidates.h"

#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "kernel/files.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

bool has_kill_pending(std::string_view status, std::string_view label) {
  const std::size_t place = status.find(label);
  return place != std::string_view::npos &&
         (leading_number(status.substr(place + label.size()), 16).value_or(0) &
          1U << (SIGKILL - 1)) != 0;
}

}  // namespace

std::int64_t Candidate::badness(std::uint64_t limit_bytes) const {
  constexpr int kWhole = 1000;
  if (adjustment == -kWhole) return INT64_MIN / 2;
  return static_cast<std::int64_t>(bytes) +
         adjustment * static_cast<std::int64_t>(limit_bytes / kWhole);
}

// The OOM killer holds the victim's task lock from before it counts the kill until it has sent the
// signal, and reading this file takes that lock. So a victim whose kill has been counted never
// looks alive.
std::optional<Candidate> read_candidate(const std::string& proc, int pid) {
  const std::string folder = fmt::format("{}/{}/", proc, pid);
  const std::string status = read_file(folder + "status");
  if (!number_after(status, "VmRSS:") || has_kill_pending(status, "\nSigPnd:") ||
      has_kill_pending(status, "\nShdPnd:"))
    return std::nullopt;
  return Candidate{
      pid,
      kibibytes_after(status, "VmRSS:") + kibibytes_after(status, "VmSwap:") +
          kibibytes_after(status, "VmPTE:"),
      static_cast<int>(std::strtol(read_file(folder + "oom_score_adj").c_str(), nullptr, 10))};
}

std::vector<int> all_processes(const std::string& proc) {
  std::vector<int> pids;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(proc, error), end; !error && entry != end;
       entry.increment(error)) {
    if (const auto pid = leading_number(entry->path().filename().string())) pids.push_back(*pid);
  }
  return pids;
}

}  // namespace memwatch::report
