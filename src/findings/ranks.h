// Ranks in the text of a report.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "compare/fate.h"

namespace memwatch::report {

struct RankRange {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};

// Adds a rank that is above those in the list.
void extend(std::vector<RankRange>& ranges, std::uint64_t rank);

// "rank 2" or "ranks 0-1, 3", cut short after `most` ranges.
std::string ranks_text(const std::vector<RankRange>& ranges, std::size_t most);

// One line for each fate, the worst first: "ran out of memory: rank 2".
std::string fate_lines(const std::map<std::uint64_t, Fate>& fates);

// For the summary: which rank the run is, or what became of those that it launched.
std::string rank_lines(const Report& report);

}  // namespace memwatch::report
