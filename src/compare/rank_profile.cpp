#include "compare/rank_profile.h"

#include <algorithm>
#include <ranges>

#include "model/text.h"
#include "naming/call_site.h"
#include "naming/site_sums.h"

namespace memwatch::report {
namespace {

// In each space. The next site holds at most 1% of the peak, which is the least that is listed.
constexpr std::size_t kSitesKept = 100;

void keep_sites(const Report& report, Space space, KnownSites& known, RankProfile& profile) {
  const Space common = common_space(space);
  std::map<const KnownSite*, std::uint64_t> kept;
  for (const ProgramSite& site : program_sites(report, space)) {
    if (kept.size() == kSitesKept || site.figures.bytes_at_peak == 0) break;
    const auto [place, is_new] = known.try_emplace(site_key(common, site.frames));
    if (is_new) place->second = {common, call_site_name(site.frames)};
    kept.emplace(&place->second, site.figures.bytes_at_peak);
  }
  profile.sites.insert(profile.sites.end(), kept.begin(), kept.end());
}

const Alarm* last_alarm(const Report& report, Alarm::Kind kind) {
  const auto newest_first = std::views::reverse(report.alarms);
  const auto found = std::ranges::find(newest_first, kind, &Alarm::kind);
  return found == newest_first.end() ? nullptr : &*found;
}

void find_fate(const Report& report, const Explain& explain, RankProfile& profile) {
  RankProcesses processes;
  for (const Process& process : report.processes) processes.push_back(&process);
  const Alarm* warning = last_alarm(report, Alarm::kWarning);
  profile.fate = fate_of(processes, report.end, warning != nullptr);
  if (profile.fate.kind < Fate::kCrashed) return;

  const auto [process, failure] = fatal_failure(processes);
  const Alarm* alarm =
      profile.fate.kind == Fate::kNearLimit ? warning : last_alarm(report, Alarm::kKill);
  if (failure != nullptr && (report.oom_kills == 0 || alarm == nullptr)) {
    profile.explanation = explain.failure(*process, *failure);
    profile.failed_space = common_space(failure->space);
  } else if (alarm != nullptr) {
    profile.explanation = explain.alarm(*alarm);
    if (alarm->limit) profile.failed_space = common_space(alarm->limit->space);
  }
}

}  // namespace

std::uint64_t RankProfile::peak_in(Space space) const {
  const auto found = peak_bytes.find(space);
  return found == peak_bytes.end() ? 0 : found->second;
}

std::uint64_t RankProfile::bytes_at(const KnownSite* site) const {
  const auto found = std::ranges::lower_bound(sites, site, {}, &decltype(sites)::value_type::first);
  return found != sites.end() && found->first == site ? found->second : 0;
}

RankProfile profile_of(const Report& report, const std::string& file, const Explain& explain,
                       KnownSites& known) {
  constexpr std::size_t kLongestText = 200;
  constexpr std::chrono::duration<double> kLongestRun = std::chrono::years(10);
  RankProfile profile;
  profile.rank = report.rank.value_or(0);
  profile.rank_count = report.rank_count;
  profile.file = file;
  profile.host = shortened(printable(report.host), kLongestText);
  profile.command = shortened(command_text(report), kLongestText);
  profile.started_at = report.started_at;
  profile.last_seen_at = report.started_at + std::chrono::ceil<std::chrono::seconds>(
                                                 std::clamp(report.duration, {}, kLongestRun));
  profile.complete = report.complete;
  profile.peak_rss_bytes = report.peak_rss_bytes;
  profile.peak_rss_is_lower_bound = report.peak_rss_is_lower_bound || !report.complete;
  find_fate(report, explain, profile);

  std::map<Space, Space> fullest;
  for (const auto& [space, usage] : report.memory) {
    const Space common = common_space(space);
    if (usage.all.peak_bytes <= profile.peak_in(common)) continue;
    profile.peak_bytes[common] = usage.all.peak_bytes;
    fullest[common] = space;
  }
  for (const auto& [common, space] : fullest) keep_sites(report, space, known, profile);
  std::ranges::sort(profile.sites);
  profile.sites.shrink_to_fit();
  return profile;
}

}  // namespace memwatch::report
