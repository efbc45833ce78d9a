// The ranks of one job side by side, for `memwatch merge`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compare/rank_profile.h"
#include "findings/ranks.h"

namespace memwatch::report {

// A file, or one rank in it, that is not part of the comparison.
struct LeftOut {
  enum Reason : std::uint8_t { kUnreadable, kNoRank, kOtherJob, kDuplicate };
  static constexpr std::array<std::string_view, 4> kNames = {"unreadable", "no_rank", "other_job",
                                                             "duplicate"};
  Reason reason = kUnreadable;
  std::string file;
  std::string message;  // Printable, and names the file.
};

// One figure in the suspect, and its spread over the other ranks.
struct RankSpread {
  std::string space;  // Or "rss".
  std::string site;   // Empty for a peak.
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
  explicit JobBuilder(const Options& options) : options_(options) {}

  void add_file(const std::string& path);
  // The job refers to this builder's sites. Throws std::runtime_error if no file had a rank.
  Job finish();

 private:
  const Options& options_;
  KnownSites sites_;
  std::vector<RankProfile> profiles_;
  std::vector<LeftOut> left_out_;
};

std::string job_text(const Job& job, const Options& options);
std::string job_json(const Job& job);

}  // namespace memwatch::report
