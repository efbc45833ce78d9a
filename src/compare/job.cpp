#include "compare/job.h"

#include <algorithm>
#include <stdexcept>

#include "model/text.h"

namespace memwatch::report {
namespace {

using Profiles = std::vector<const RankProfile*>;

// A folder may still hold files of an earlier job, so the newest report says which job is meant.
void choose_ranks(std::vector<RankProfile> profiles, Job& job) {
  std::ranges::stable_sort(profiles, std::greater(), [](const RankProfile& profile) {
    return std::tuple(profile.started_at, profile.complete, profile.last_seen_at);
  });
  const auto sized = std::ranges::find_if(profiles, &RankProfile::rank_count);
  job.rank_count = sized == profiles.end() ? 0 : sized->rank_count;
  std::ranges::stable_sort(profiles, {}, &RankProfile::rank);
  for (RankProfile& profile : profiles) {
    const std::string file = printable(profile.file);
    if (profile.rank_count != 0 && profile.rank_count != job.rank_count) {
      job.left_out.push_back({LeftOut::kOtherJob, profile.file,
                              fmt::format("{} is from an earlier job, of {}", file,
                                          counted(profile.rank_count, "rank"))});
    } else if (!job.ranks.empty() && job.ranks.back().rank == profile.rank) {
      job.left_out.push_back(
          {LeftOut::kDuplicate, profile.file,
           fmt::format("{} is a duplicate of rank {} ({}); {} is used", file, profile.rank,
                       profile.fate.text, printable(job.ranks.back().file))});
    } else {
      job.ranks.push_back(std::move(profile));
    }
  }
}

void find_gaps(Job& job) {
  constexpr std::chrono::minutes kClockSkew(1);
  const auto last_start =
      std::ranges::max_element(job.ranks, {}, &RankProfile::started_at)->started_at;
  std::uint64_t next = 0;
  for (const RankProfile& profile : job.ranks) {
    if (profile.rank > next) job.missing.push_back({next, profile.rank - 1});
    next = profile.rank + 1;
    if (profile.complete && profile.last_seen_at + kClockSkew < last_start)
      extend(job.stale, profile.rank);
  }
  if (job.rank_count > next) job.missing.push_back({next, job.rank_count - 1});
}

std::size_t find_suspect(const std::vector<RankProfile>& ranks) {
  const auto suspicion = [](const RankProfile& profile) {
    std::uint64_t peak = 0;
    for (const auto& [space, bytes] : profile.peak_bytes) peak = std::max(peak, bytes);
    return std::pair(profile.fate.kind, profile.failed_space && !is_host(*profile.failed_space)
                                            ? profile.peak_in(*profile.failed_space)
                                            : peak);
  };
  return std::ranges::max_element(ranks, {}, suspicion) - ranks.begin();
}

RankSpread spread_of(std::optional<Space> space, const RankProfile& suspect, const Profiles& others,
                     const auto& figure) {
  std::vector<std::uint64_t> values;
  for (const RankProfile* other : others) values.push_back(figure(*other));
  std::ranges::sort(values);
  return {space,        {}, figure(suspect), values.front(), values[(values.size() - 1) / 2],
          values.back()};
}

void compare_peaks(const RankProfile& suspect, const Profiles& others, Job& job) {
  for (std::size_t index = 0; index < kSpaceCount; ++index) {
    const auto space = static_cast<Space>(index);
    const RankSpread peak = spread_of(space, suspect, others,
                                      [&](const RankProfile& rank) { return rank.peak_in(space); });
    if (peak.bytes != 0 || peak.highest != 0) job.peaks.push_back(peak);
  }
  Profiles measured = others;
  std::erase_if(measured, [](const RankProfile* rank) { return rank->peak_rss_bytes == 0; });
  if (suspect.peak_rss_bytes == 0 || measured.empty()) return;
  RankSpread& rss = job.peaks.emplace_back(
      spread_of(std::nullopt, suspect, measured,
                [](const RankProfile& rank) { return rank.peak_rss_bytes; }));
  rss.is_lower_bound = suspect.peak_rss_is_lower_bound ||
                       std::ranges::any_of(measured, &RankProfile::peak_rss_is_lower_bound);
}

void compare_sites(const RankProfile& suspect, const Profiles& others, Job& job) {
  for (const auto& entry : suspect.sites) {
    const KnownSite* site = entry.first;
    if (suspect.failed_space && is_host(*suspect.failed_space) != is_host(site->space)) continue;
    // Tensors are inside the device's segments, and name the lines better.
    if (is_device(site->space) && suspect.peak_in(Space::kFirstCache) != 0) continue;
    RankSpread spread = spread_of(site->space, suspect, others,
                                  [&](const RankProfile& rank) { return rank.bytes_at(site); });
    spread.site = site->name;
    if (excess(spread.bytes, spread.median) > suspect.peak_in(site->space) / 100)
      job.sites.push_back(std::move(spread));
  }
  std::ranges::sort(job.sites, [](const RankSpread& left, const RankSpread& right) {
    return std::tuple(right.bytes - right.median, std::string_view(left.site)) <
           std::tuple(left.bytes - left.median, std::string_view(right.site));
  });
}

}  // namespace

void extend(std::vector<RankRange>& ranges, std::uint64_t rank) {
  if (ranges.empty() || ranges.back().last + 1 != rank) ranges.push_back({rank, rank});
  ranges.back().last = rank;
}

void JobBuilder::add(const std::string& path, const Report& report) {
  const auto launched = launched_ranks(report);
  for (const auto& [rank, processes] : launched)
    profiles_.push_back(
        profile_of(report_of_rank(report, rank, processes), path, explain_, sites_));
  if (report.rank) {
    profiles_.push_back(profile_of(report, path, explain_, sites_));
  } else if (launched.empty()) {
    left_out_.push_back({LeftOut::kNoRank, path, printable(path) + " has no rank"});
  }
}

Job JobBuilder::finish() {
  if (profiles_.empty()) {
    throw std::runtime_error(fmt::format(
        "nothing to merge: {}{}", left_out_.at(0).message,
        left_out_.size() == 1 ? ""
                              : "; no rank in " + counted(left_out_.size() - 1, "other file")));
  }
  Job job;
  job.left_out = std::move(left_out_);
  choose_ranks(std::move(profiles_), job);
  find_gaps(job);
  job.suspect = find_suspect(job.ranks);

  const RankProfile& suspect = job.ranks[job.suspect];
  Profiles others;
  for (const RankProfile& rank : job.ranks) {
    // The report of a run that has only just started has no sites.
    if (&rank != &suspect && (rank.complete || !rank.sites.empty())) others.push_back(&rank);
  }
  job.compared = others.size();
  if (!others.empty()) {
    compare_peaks(suspect, others, job);
    compare_sites(suspect, others, job);
  }
  return job;
}

}  // namespace memwatch::report
