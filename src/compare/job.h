// The ranks of one job side by side, for `memwatch merge`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compare/rank_profile.h"

namespace memwatch::report {

struct RankRange {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};

// Adds a rank that is above those in the list.
void extend(std::vector<RankRange>& ranges, std::uint64_t rank);

// A file, or one rank in it, that is not part of the comparison.
struct LeftOut {
  enum Reason : std::uint8_t { kUnreadable, kNoRank, kOtherJob, kDuplicate };
  Reason reason = kUnreadable;
  std::string file;
  std::string message;  // Printable, and names the file.
};
template <>
inline constexpr auto kNames<LeftOut::Reason> =
    names("unreadable", "no_rank", "other_job", "duplicate");

// One figure in the suspect, and its spread over the other ranks.
struct RankSpread {
  std::optional<Space> space;  // A common space; none for the RSS.
  std::string site;            // Empty for a peak.
  std::uint64_t bytes = 0;
  std::uint64_t lowest = 0;
  std::uint64_t median = 0;
  std::uint64_t highest = 0;
  bool is_lower_bound = false;
};

struct Job {
  std::vector<RankProfile> ranks;  // In order, and never empty.
  std::uint64_t rank_count = 0;    // 0 when the reports do not say.
  std::vector<RankRange> missing;
  std::vector<RankRange> stale;  // They ended well before the last rank started.
  std::vector<LeftOut> left_out;

  std::size_t suspect = 0;   // In `ranks`: the heaviest of those with the worst fate.
  std::size_t compared = 0;  // The other ranks that have figures.
  std::vector<RankSpread> peaks;
  std::vector<RankSpread> sites;  // Where the suspect holds more than the median, most first.
};

// Takes one report at a time, and keeps none of them.
class JobBuilder {
 public:
  explicit JobBuilder(Explain explain) : explain_(std::move(explain)) {}

  void add(const std::string& path, const Report& report);
  void add_unreadable(const std::string& path, const std::string& message) {
    left_out_.push_back({LeftOut::kUnreadable, path, message});
  }
  // The job refers to this builder's sites. Throws std::runtime_error if no file had a rank.
  Job finish();

 private:
  Explain explain_;
  KnownSites sites_;
  std::vector<RankProfile> profiles_;
  std::vector<LeftOut> left_out_;
};

}  // namespace memwatch::report
