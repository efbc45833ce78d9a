// The little that is kept of each rank's report, so that thousands fit in memory.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compare/fate.h"
#include "model/finding.h"
#include "naming/site_key.h"

namespace memwatch::report {

// Ranks use different devices, so device 0 stands for each rank's fullest one.
constexpr Space common_space(Space space) { return kind_of(space).first; }

// Shared by all the ranks.
struct KnownSite {
  Space space{};
  std::string name;
};
using KnownSites = std::map<SiteKey, KnownSite>;

struct RankProfile {
  std::uint64_t rank = 0;
  std::uint64_t rank_count = 0;
  std::string file;
  std::string host;
  std::string command;
  std::chrono::system_clock::time_point started_at;
  std::chrono::system_clock::time_point last_seen_at;
  bool complete = false;
  Fate fate;
  std::optional<Finding> explanation;  // The diagnosis, kill or warning, as the run printed it.
  std::optional<Space> failed_space;   // A common space, like those below.
  std::map<Space, std::uint64_t> peak_bytes;
  std::uint64_t peak_rss_bytes = 0;  // 0 for a rank that ended before it was measured.
  bool peak_rss_is_lower_bound = false;
  std::vector<std::pair<const KnownSite*, std::uint64_t>> sites;  // The heaviest, by address.

  [[nodiscard]] std::uint64_t peak_in(Space space) const;
  // At the peak; 0 for a site that is not among the heaviest.
  [[nodiscard]] std::uint64_t bytes_at(const KnownSite* site) const;
};

// Words what ended a rank. A finding is far smaller than the stacks that it is made from.
struct Explain {
  std::function<Finding(const Process&, const Failure&)> failure;
  std::function<Finding(const Alarm&)> alarm;
};

// `report` is that of one rank.
RankProfile profile_of(const Report& report, const std::string& file, const Explain& explain,
                       KnownSites& known);

}  // namespace memwatch::report
