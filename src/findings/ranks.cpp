#include <ranges>
#include <utility>

#include "base/rank.h"
#include "findings/sections.h"
#include "model/text.h"

namespace memwatch::report {

std::string ranks_text(const std::vector<RankRange>& ranges, std::size_t most) {
  std::string list;
  std::uint64_t unlisted = 0;
  for (std::size_t index = 0; index < ranges.size(); ++index) {
    const auto [first, last] = ranges[index];
    if (index >= most) {
      unlisted += last - first + 1;
      continue;
    }
    list += fmt::format("{}{}", index == 0 ? "" : ", ", first);
    if (last != first) list += fmt::format("-{}", last);
  }
  const bool is_one = ranges.size() == 1 && ranges[0].first == ranges[0].last;
  return fmt::format("rank{} {}{}", is_one ? "" : "s", list,
                     unlisted == 0 ? "" : fmt::format(" and {} more", count_text(unlisted)));
}

void add_fates(Finding& finding, const std::map<std::uint64_t, Fate>& fates) {
  constexpr std::size_t kMostFates = 8;
  constexpr std::size_t kMostRanges = 20;
  std::map<std::pair<Fate::Kind, std::string>, std::vector<RankRange>, std::greater<>> groups;
  for (const auto& [rank, fate] : fates) extend(groups[{fate.kind, fate.text}], rank);
  std::string_view label = "ranks";
  for (const auto& [fate, ranges] : groups | std::views::take(kMostFates))
    finding.add(std::exchange(label, ""),
                fmt::format("{}: {}", fate.second, ranks_text(ranges, kMostRanges)));
  if (groups.size() > kMostFates)
    finding.add("", "and " + counted(groups.size() - kMostFates, "other end"));
}

void add_ranks(Finding& finding, const Report& report) {
  if (report.rank && is_one_of_many(*report.rank, report.rank_count)) {
    const std::string of = report.rank_count == 0 ? "" : fmt::format(" of {}", report.rank_count);
    finding.add("rank", fmt::format("{}{}, on {}", *report.rank, of, printable(report.host)));
  }
  std::map<std::uint64_t, Fate> fates;
  for (const auto& [rank, processes] : launched_ranks(report))
    fates[rank] = fate_of(processes, end_of(processes), false);
  add_fates(finding, fates);
}

}  // namespace memwatch::report
