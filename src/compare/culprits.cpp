#include "compare/gate_checks.h"

#include <algorithm>

#include "compare/site_changes.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

constexpr std::size_t kMostCulprits = 20;

std::uint64_t growth_of(const Culprit& culprit) {
  return excess(culprit.value, culprit.baseline.value_or(0));
}

// The heaviest, without those that are too light to matter.
void keep_heaviest(std::vector<Culprit>& culprits) {
  std::ranges::stable_sort(culprits, std::greater(), growth_of);
  if (culprits.empty()) return;
  const std::uint64_t least = growth_of(culprits.front()) / 200;
  std::erase_if(culprits, [&](const Culprit& culprit) { return growth_of(culprit) <= least; });
  culprits.resize(std::min(culprits.size(), kMostCulprits));
}

std::vector<Culprit> holders(const GateCheck& check, const Profile& profile) {
  const auto figure = check.measure == GateCheck::kLive          ? &SiteFigures::live_bytes
                      : check.measure == GateCheck::kAllocations ? &SiteFigures::allocations
                                                                 : &SiteFigures::bytes_at_peak;
  std::vector<Culprit> culprits;
  for (const auto& [key, site] : profile.sites) {
    if (check.measure == GateCheck::kRss ? is_host(site.space) : site.space == check.space)
      culprits.push_back({site.space, site.frames, site.figures.*figure, {}});
  }
  keep_heaviest(culprits);
  return culprits;
}

// A leak can move the peak to another moment, when sites that have not changed hold more. They
// come after those that allocate or keep more than they did.
std::vector<Culprit> grown_sites(const GateCheck& check, const std::vector<SiteChange>& changes) {
  const std::uint64_t notable = excess(check.value, check.baseline.value_or(0)) / 10;
  std::vector<Culprit> changed;
  std::vector<Culprit> others;
  for (const SiteChange& change : changes) {
    if (change.site().space != check.space) continue;
    const SiteFigures before = change.before();
    const SiteFigures after = change.after();
    const bool is_changed = std::max(excess(after.allocated_bytes, before.allocated_bytes),
                                     excess(after.live_bytes, before.live_bytes)) > notable &&
                            excess(after.bytes_at_peak, before.bytes_at_peak) > notable;
    (is_changed ? changed : others)
        .push_back({check.space, change.site().frames, after.bytes_at_peak, before.bytes_at_peak});
  }
  keep_heaviest(changed);
  keep_heaviest(others);
  std::ranges::copy_if(others, std::back_inserter(changed), [&](const Culprit& culprit) {
    return growth_of(culprit) > notable / 20 || changed.empty();
  });
  return changed;
}

}  // namespace

void name_culprits(Report& report, const Profile* baseline) {
  if (!report.gate || std::ranges::all_of(report.gate->checks, &GateCheck::passed)) return;
  const Profile profile(report);
  const auto changes =
      baseline == nullptr ? std::vector<SiteChange>() : site_changes(*baseline, profile);
  for (GateCheck& check : report.gate->checks) {
    if (!check.passed())
      check.sites = check.baseline ? grown_sites(check, changes) : holders(check, profile);
  }
  if (baseline != nullptr && baseline->process_count != profile.process_count) {
    report.gate->notes.push_back(fmt::format("the run had {}, and the baseline {}",
                                             counted(profile.process_count, "process", "es"),
                                             count_text(baseline->process_count)));
  }
}

}  // namespace memwatch::report
