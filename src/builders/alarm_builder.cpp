#include "builders/alarm_builder.h"

#include <algorithm>
#include <map>

#include "diagnosis/diagnosis.h"
#include "naming/call_site.h"
#include "naming/site_sums.h"

namespace memwatch::report {
namespace {

constexpr std::size_t kProcessesNamed = 64;
constexpr std::size_t kSitesKept = 20'000;  // In all.
constexpr std::size_t kHoldersKept = 50;

std::uint64_t weight_of(const SiteFigures& figures, const Alarm& alarm) {
  if (!alarm.counts_resident_pages()) return figures.live_bytes;
  // Blocks that were never measured may all be in memory, unless they would not fit.
  const bool could_fit = !alarm.limit || figures.unchecked_bytes <= alarm.limit->bytes;
  return figures.resident_bytes + (could_fit ? figures.unchecked_bytes : 0);
}

std::vector<SiteTotal> live_sites(const WatchedProcess& process, const Alarm& alarm) {
  if (!process.unwatched_program().empty()) return {};
  const LedgerView view = process.ledger->view();
  Snapshot snapshot = process.snapshot(view);
  process.residency.estimate(view, process.footprint.rss_bytes, snapshot);
  const bool on_device =
      alarm.kind == Alarm::kWarning && alarm.limit && alarm.limit->kind == Limit::kDevice;
  std::erase_if(snapshot.sites, [&](const SiteTotal& site) {
    const bool counts = on_device ? site.space == alarm.limit->space
                                  : alarm.kind == Alarm::kStatus || is_host(site.space);
    return site.figures.live_bytes == 0 || !counts;
  });
  std::ranges::sort(snapshot.sites, std::greater(),
                    [](const SiteTotal& site) { return site.figures.live_bytes; });
  return std::move(snapshot.sites);
}

}  // namespace

PendingAlarm gather_holdings(Alarm alarm, std::span<const WatchedProcess* const> processes) {
  std::vector heaviest(processes.begin(), processes.end());
  if (alarm.kind == Alarm::kWarning && alarm.limit && alarm.limit->pid != 0) {
    std::erase_if(heaviest, [&](auto* process) { return process->pid != alarm.limit->pid; });
  }
  std::ranges::stable_sort(heaviest, std::greater(), &WatchedProcess::share_bytes);
  PendingAlarm pending;
  for (const WatchedProcess* process : heaviest) {
    if (alarm.counts_resident_pages() && process->share_bytes() != 0) {
      alarm.shares.push_back({process->ledger->header().pid, process->name(),
                              process->share_bytes(), process->residency.copied_bytes});
      if (alarm.shares.size() == 1 && process->residency.parts.rss_bytes != 0)
        alarm.resident = process->residency.parts;
    }
    if (pending.holdings.size() == kProcessesNamed) continue;
    std::vector sites = live_sites(*process, alarm);
    sites.resize(std::min(sites.size(), kSitesKept / std::min(heaviest.size(), kProcessesNamed)));
    sites.shrink_to_fit();
    pending.holdings.push_back({process->ledger, process->name(), std::move(sites)});
  }
  pending.alarm = std::move(alarm);
  return pending;
}

Alarm resolve(const PendingAlarm& pending, Symbolizer& symbolizer, std::size_t most_sites) {
  Alarm alarm = pending.alarm;
  std::map<std::tuple<std::string, Space, std::string>, SiteSum> sums;
  for (std::size_t process = 0; process < pending.holdings.size(); ++process) {
    const auto& [ledger, program, totals] = pending.holdings[process];
    const LedgerView view = ledger->view();
    Symbolizer::ForProcess symbols(symbolizer, read_catalog(view));
    // One at a time, since all the stacks together would take more memory than their ledger.
    for (std::size_t index = 0; index < totals.size(); ++index) {
      const SiteTotal& total = totals[index];
      const Site site = index < most_sites / pending.holdings.size()
                            ? symbols.resolve(total)
                            : Site{total.space, total.figures, {}};
      sums[{program, site.space, call_site_name(site.frames)}].add(site, process);
    }
  }
  for (const auto& [key, sum] : sums)
    alarm.holders.push_back({get<0>(key), sum, weight_of(sum.figures, alarm)});
  // Big blocks that are not in memory are kept as well, so that the report can rule them out.
  std::ranges::stable_sort(alarm.holders, std::greater(),
                           [](const Holder& holder) { return holder.site.figures.live_bytes; });
  alarm.holders.resize(std::min(alarm.holders.size(), kHoldersKept));
  std::ranges::stable_sort(alarm.holders, std::greater(), &Holder::weight);
  alarm.next = advise(alarm);
  return alarm;
}

}  // namespace memwatch::report
