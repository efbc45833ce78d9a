#include "snapshot/snapshot.h"

#include <algorithm>
#include <array>
#include <deque>

namespace memwatch::report {

Snapshot take_snapshot(const LedgerView& view) {
  struct Sum {
    Figures figures;
    std::size_t space = 0;
  };
  const ledger::Gauges& gauges = view.header().gauges;
  std::array<ledger::SpaceSum, kSpaceCount> spaces{};
  std::deque<Sum> sums;  // A vector would hold three times as much while it grew.
  view.for_each<ledger::Counters>([&](const ledger::Counters& counters, auto /*tail*/) {
    const std::size_t space = counters.space;
    const SiteId site = counters.site;
    if (space >= kSpaceCount) return;
    if (site >= sums.size()) sums.resize(site + 1);
    sums[site].space = space;
    sums[site].figures.add(counters, gauges[space]);
    spaces[space].add(counters, gauges[space]);
  });

  Snapshot snapshot;
  for (std::size_t space = 0; space < kSpaceCount; ++space) {
    const SpaceUsage usage = spaces[space].usage(gauges[space]);
    if (usage.all.allocations != 0 || space == index_of(Space::kHeap)) {
      snapshot.memory[static_cast<Space>(space)] = usage;
    }
  }
  snapshot.sites.reserve(sums.size());
  for (SiteId site = 0; site < sums.size(); ++site) {
    const auto& [sum, space] = sums[site];
    // A site whose blocks were all forgotten, when sampling began, keeps only its part in the peak.
    if (sum.allocations == 0 && sum.at_stamp == 0) continue;
    snapshot.sites.push_back(
        {site,
         static_cast<Space>(space),
         {sum.live_bytes(), sum.bytes_at_peak(spaces[space].peak_is_now(gauges[space])),
          sum.allocated_bytes, sum.freed_bytes, sum.allocations, sum.frees, sum.largest_bytes}});
    snapshot.sites.back().figures.estimated = sum.estimated;
  }
  return snapshot;
}

std::vector<std::string> read_command(const LedgerView& view) {
  std::vector<std::string> command;
  view.for_each<ledger::CommandRecord>([&](const ledger::CommandRecord& record, auto tail) {
    while (command.size() < record.argument_count && !tail.empty()) {
      const std::string& argument = command.emplace_back(ledger::text_of(tail));
      tail = tail.subspan(std::min(argument.size() + 1, tail.size()));
    }
    if (record.truncated != 0) command.emplace_back("...");
  });
  return command;
}

}  // namespace memwatch::report
