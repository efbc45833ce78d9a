#include "builders/process_builder.h"

#include <algorithm>
#include <map>
#include <span>

#include "model/text.h"
#include "naming/site_sums.h"

namespace memwatch::report {
namespace {

// Beyond these, stacks are merged by name; then names are merged into one frameless site.
constexpr std::size_t kWholeStacks = 500;
constexpr std::size_t kMergedNames = 10'000;
// A compiler's stacks, all named at once, would take more memory than its whole ledger.
constexpr std::size_t kSitesAtOnce = 1000;

}  // namespace

ProcessBuilder::ProcessBuilder(const WatchedProcess& watched, Symbolizer& symbolizer)
    : watched_(watched),
      view_(watched.ledger->view()),
      symbols_(symbolizer, read_catalog(view_)),
      failures_(view_, watched.evidence, symbols_, watched.end.is_success()) {}

Process ProcessBuilder::identity() const {
  const ledger::Header& header = view_.header();
  Process process;
  process.pid = header.pid;
  process.parent_pid = header.parent_pid;
  process.name = field_text(header.name);
  process.rank = watched_.rank;
  process.end = watched_.end;
  process.unwatched_program = watched_.unwatched_program();
  process.inherited_bytes = header.inherited_bytes;
  process.resident = watched_.highest_resident;
  process.peak_rss_bytes = watched_.peak_rss_bytes;
  return process;
}

Process ProcessBuilder::whole() {
  Process process = identity();
  Snapshot snapshot = watched_.snapshot(view_);
  process.memory = snapshot.memory;
  process.failures = failures_.failures();
  process.devices = read_devices(view_);
  for (const EventTotal& total : failures_.events()) {
    if (total.error_code == 0) process.large_allocations.push_back(failures_.event(total));
  }
  process.sites = sites(std::move(snapshot.sites));
  return process;
}

std::vector<Site> ProcessBuilder::sites(std::vector<SiteTotal> totals) {
  sort_by_weight(totals);
  std::vector<Site> kept;
  std::vector<Site> light;
  std::map<Space, std::size_t> whole_stacks;
  for (std::span rest(totals); !rest.empty();) {
    const std::span batch = rest.first(std::min(rest.size(), kSitesAtOnce));
    rest = rest.subspan(batch.size());
    std::vector<Site> unmerged;
    for (Site& site : symbols_.resolve({batch.begin(), batch.end()})) {
      const bool whole = !site.frames.empty() && ++whole_stacks[site.space] <= kWholeStacks;
      (whole ? kept : unmerged).push_back(std::move(site));
    }
    std::ranges::move(merge_by_name(unmerged), std::back_inserter(light));
  }
  light = merge_by_name(light);
  sort_by_weight(light);
  for (std::size_t index = kMergedNames; index < light.size(); ++index) light[index].frames.clear();
  std::ranges::move(merge_by_name(light), std::back_inserter(kept));
  sort_by_weight(kept);
  return kept;
}

}  // namespace memwatch::report
