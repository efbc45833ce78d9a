#include <algorithm>
#include <ranges>
#include <utility>

#include "findings/cells.h"
#include "findings/findings.h"
#include "findings/sections.h"

namespace memwatch::report {
namespace {

constexpr std::size_t kMostRanges = 40;
constexpr std::size_t kMostOfOneReason = 10;

std::string headline(const Job& job) {
  const RankProfile& suspect = job.ranks[job.suspect];
  const auto alike = std::ranges::count(job.ranks, suspect.fate.kind,
                                        [](const RankProfile& rank) { return rank.fate.kind; });
  const std::string outcome =
      suspect.fate.kind == Fate::kSucceeded
          ? fmt::format("none failed; rank {} is the heaviest", suspect.rank)
          : fmt::format("rank {}{}{}{}", suspect.rank, suspect.fate.is_predicate ? " " : ": ",
                        suspect.fate.text,
                        alike == 1 ? "" : fmt::format(", the heaviest of {} like it", alike));
  const std::string size =
      job.rank_count > job.ranks.size()
          ? fmt::format("{} of {}", count_text(job.ranks.size()), counted(job.rank_count, "rank"))
          : counted(job.ranks.size(), "rank");
  return fmt::format("merge of {}: {}", size, outcome);
}

void add_states(Finding& finding, const Job& job) {
  std::map<std::uint64_t, Fate> fates;
  for (const RankProfile& rank : job.ranks) fates[rank.rank] = rank.fate;
  add_fates(finding, fates);
  if (!job.missing.empty()) finding.add("missing", ranks_text(job.missing, kMostRanges));
  if (!job.stale.empty()) {
    finding.add("stale?", ranks_text(job.stale, kMostRanges) +
                              " ended before another started: left by an earlier job?");
  }
}

void add_left_out(Finding& finding, const Job& job) {
  std::map<LeftOut::Reason, std::size_t> counts;
  std::size_t unlisted = 0;
  std::string_view label = "left out";
  for (const LeftOut& entry : job.left_out) {
    if (++counts[entry.reason] > kMostOfOneReason) {
      ++unlisted;
    } else {
      finding.add(std::exchange(label, ""), entry.message);
    }
  }
  if (unlisted != 0)
    finding.add("", fmt::format("and {} more, which --format json lists", count_text(unlisted)));
}

Table peak_table(const Job& job, const std::string& suspect) {
  Table table{{22, 16, 11, 11}, {{suspect, "others' median", "lowest", "highest"}}, true};
  for (const RankSpread& peak : job.peaks) {
    Row row{.cells = {}, .label = std::string(peak.space ? kind_of(*peak.space).name : "RSS")};
    for (const std::uint64_t bytes : {peak.bytes, peak.median, peak.lowest, peak.highest})
      row.cells.push_back(size_text(bytes) + (peak.is_lower_bound ? "+" : ""));
    table.rows.push_back(std::move(row));
  }
  return table;
}

Table site_table(const Job& job, const std::string& suspect, const Options& options) {
  Table table{{10, 12, 16}, {{"more", suspect, "others' median"}, {"call site"}}, true};
  for (const RankSpread& site : job.sites | std::views::take(options.top)) {
    const std::uint64_t more = site.bytes - site.median;
    if (more < options.min_bytes) break;
    const Space space = site.space.value_or(Space::kHeap);
    table.rows.push_back({{'+' + size_text(more), size_text(site.bytes), size_text(site.median)},
                          {site.site},
                          space == Space::kHeap ? "" : fmt::format("({})", kind_of(space).name)});
  }
  return table;
}

}  // namespace

Finding job_finding(const Job& job, const Options& options) {
  const RankProfile& suspect = job.ranks[job.suspect];
  const std::string name = fmt::format("rank {}", suspect.rank);
  Finding finding{headline(job), kWideLabelWidth};
  finding.add(name, fmt::format("\"{}\" on {}, in {}", shortened(suspect.command, 60), suspect.host,
                                printable(suspect.file)));
  add_states(finding, job);
  add_left_out(finding, job);
  if (job.compared == 0) return finding;
  finding.add("peak", peak_table(job, name));
  finding.add("", site_table(job, name, options));
  if (job.sites.empty())
    finding.add("sites", fmt::format("none holds notably more in {} than in the others", name));
  return finding;
}

}  // namespace memwatch::report
