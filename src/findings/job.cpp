#include <algorithm>
#include <ranges>

#include "compare/job.h"
#include "formats/text/text.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

constexpr std::size_t kMostRanges = 40;
constexpr std::size_t kMostOfOneReason = 10;

std::string headline(const Job& job) {
  const RankProfile& suspect = job.ranks[job.suspect];
  const auto alike = std::ranges::count(job.ranks, suspect.fate.kind,
                                        [](const RankProfile& rank) { return rank.fate.kind; });
  const std::string verdict =
      suspect.fate.kind == Fate::kSucceeded
          ? fmt::format("none failed; rank {} is the heaviest", suspect.rank)
          : fmt::format("rank {}{}{}{}", suspect.rank,
                        suspect.fate.text.starts_with("ran ") ? " " : ": ", suspect.fate.text,
                        alike == 1 ? "" : fmt::format(", the heaviest of {} like it", alike));
  const std::string size =
      job.rank_count > job.ranks.size()
          ? fmt::format("{} of {}", count_text(job.ranks.size()), counted(job.rank_count, "rank"))
          : counted(job.ranks.size(), "rank");
  return fmt::format("memwatch: merge of {}: {}\n", size, verdict) +
         summary_line(fmt::format("rank {}", suspect.rank),
                      fmt::format("\"{}\" on {}, in {}", shortened(suspect.command, 60),
                                  suspect.host, printable(suspect.file)));
}

std::string state_lines(const Job& job) {
  std::map<std::uint64_t, Fate> fates;
  for (const RankProfile& rank : job.ranks) fates[rank.rank] = rank.fate;
  std::string out = fate_lines(fates);
  if (!job.missing.empty()) out += summary_line("missing", ranks_text(job.missing, kMostRanges));
  if (!job.stale.empty()) {
    out += summary_line("stale?", ranks_text(job.stale, kMostRanges) +
                                      " ended before another started: left by an earlier job?");
  }
  return out;
}

std::string left_out_lines(const Job& job) {
  std::map<LeftOut::Reason, std::size_t> counts;
  std::size_t unlisted = 0;
  std::string out;
  for (const LeftOut& entry : job.left_out) {
    if (++counts[entry.reason] > kMostOfOneReason) {
      ++unlisted;
    } else {
      out += summary_line(out.empty() ? "left out" : "", entry.message);
    }
  }
  if (unlisted == 0) return out;
  return out + summary_line(
                   "", fmt::format("and {} more, which --format json lists", count_text(unlisted)));
}

std::string peak_table(const Job& job, std::string_view suspect) {
  const auto row = [](std::string_view label, auto&&... cells) {
    return fmt::format("  {:<10}{:>10}{:>16}{:>11}{:>11}\n", label, cells...);
  };
  std::string out = '\n' + row("peak", suspect, "others' median", "lowest", "highest");
  for (const RankSpread& peak : job.peaks) {
    const auto cell = [&](std::uint64_t bytes) {
      return size_text(bytes) + (peak.is_lower_bound ? "+" : "");
    };
    out += row(peak.space == "rss" ? "RSS" : peak.space, cell(peak.bytes), cell(peak.median),
               cell(peak.lowest), cell(peak.highest));
  }
  return out;
}

std::string site_table(const Job& job, std::string_view suspect, const Options& options) {
  if (job.sites.empty())
    return summary_line("sites",
                        fmt::format("none holds notably more in {} than in the others", suspect));
  const auto columns = [](auto&&... cells) { return fmt::format("{:>10}{:>12}{:>16}", cells...); };
  std::string out;
  for (const RankSpread& site : job.sites | std::views::take(options.top)) {
    const std::uint64_t more = site.bytes - site.median;
    if (more < options.min_bytes) break;
    out += table_row(columns('+' + size_text(more), size_text(site.bytes), size_text(site.median)),
                     site.site, site.space == "heap" ? "" : fmt::format("({})", site.space));
  }
  if (out.empty()) return {};
  return '\n' + table_row(columns("more", suspect, "others' median"), "call site") + out;
}

}  // namespace

std::string job_text(const Job& job, const Options& options) {
  const RankProfile& suspect = job.ranks[job.suspect];
  std::string out = headline(job) + state_lines(job) + left_out_lines(job);
  if (job.compared != 0) {
    const std::string name = fmt::format("rank {}", suspect.rank);
    out += peak_table(job, name) + site_table(job, name, options);
  }
  return suspect.explanation.empty() ? out : out + '\n' + suspect.explanation;
}

}  // namespace memwatch::report
