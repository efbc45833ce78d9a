#include "formats/markdown.h"

#include <algorithm>
#include <array>

#include "findings/findings.h"
#include "findings/phases.h"
#include "findings/stacks.h"
#include "findings/summary.h"
#include "findings/usage.h"
#include "formats/markdown_syntax.h"
#include "model/text.h"
#include "naming/call_site.h"
#include "naming/site_sums.h"

namespace memwatch::report {
namespace {

// With the parts of fixed size, these stay under 64 KiB.
constexpr std::size_t kFindingsBytes = 16 * kKiB;
constexpr std::size_t kSiteTablesBytes = 20 * kKiB;
constexpr std::size_t kPhasesBytes = 4 * kKiB;
constexpr std::size_t kLogBytes = 6 * kKiB;

// Starts a line only where the tables begin: lines of findings start with "memwatch:" or a space.
constexpr std::string_view kTablesBegin = "\n| Space |";

// For each tone of the worst finding.
constexpr std::array<std::string_view, Finding::kNames.size()> kSigns = {"❌ ", "⚠️ ", "✅ "};

std::string heading(const Report& report, const std::vector<Finding>& findings) {
  std::string facts = outcome_text(report);
  if (!report.host.empty()) facts += ", on " + code_span(report.host);
  if (report.rank) facts += fmt::format(", rank {}", *report.rank);
  return fmt::format("### {}memwatch: {}\n\n{}\n\n",
                     findings.empty() ? "" : kSigns[findings[0].tone],
                     code_span(command_text(report)), facts);
}

std::string_view live_title(const Report& report) {
  return report.end.kind == End::kRunning ? "Live" : "Live at exit";
}

std::string totals_table(const Report& report) {
  std::string out =
      fmt::format("| Space | Peak | {} | Allocated | Allocations |\n|:--|--:|--:|--:|--:|\n",
                  live_title(report));
  for (const auto& [space, usage] : report.memory) {
    const Usage& all = usage.all;
    if (space == Space::kHeap && !report.saw_heap) {
      out += "| heap | not seen | | | |\n";
    } else if (space == Space::kHeap || all.allocations != 0) {
      out += fmt::format("| {} | **{}** | {} | {} | {} |\n", to_text(space),
                         size_text(all.peak_bytes), size_text(all.live_bytes),
                         size_text(all.allocated_bytes), count_text(all.allocations));
    }
  }
  return out + '\n';
}

// The highest figure of each stretch of time, as a row of bars.
std::string sparkline(const std::vector<TimelinePoint>& timeline,
                      std::uint64_t TimelinePoint::* figure) {
  constexpr std::array<std::string_view, 8> kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr std::size_t kWidth = 40;
  constexpr std::size_t kFewestPoints = 4;
  if (timeline.size() < kFewestPoints) return {};
  const std::uint64_t highest = std::ranges::max(timeline, {}, figure).*figure;
  if (highest == 0) return {};
  std::string bars;
  auto point = timeline.begin();
  for (std::size_t column = 1; column <= kWidth; ++column) {
    // A point stands for the stretch that ends at it, which may reach into later columns.
    const double end = timeline.back().seconds * static_cast<double>(column) / kWidth;
    std::uint64_t bytes = (*point).*figure;
    while (point->seconds < end && point + 1 != timeline.end())
      bytes = std::max(bytes, (*++point).*figure);
    bars += kBars[__uint128_t{bytes} * (kBars.size() - 1) / highest];
  }
  return fmt::format("`{}` up to {}", bars, size_text(highest));
}

std::string pressure_list(const Report& report) {
  std::string out;
  for (const auto& [name, figure] : {std::pair("Resident", &TimelinePoint::resident_bytes),
                                     std::pair("Device", &TimelinePoint::device_bytes)}) {
    const std::string line = sparkline(report.timeline, figure);
    if (!line.empty()) out += fmt::format("- {} memory over time: {}\n", name, line);
  }
  if (const auto& limit = report.limit) {
    out += fmt::format("- Nearest limit: {} of {} ({} of {})\n",
                       share_text(limit->used_bytes, limit->bytes), code_span(limit->name),
                       size_text(limit->used_bytes), size_text(limit->bytes));
  }
  return out.empty() ? out : out + '\n';
}

std::string site_line(const SiteRow& row, bool one_program) {
  const SiteFigures& figures = row.figures;
  // Two bare tildes would strike out what is between them.
  const std::string_view about = figures.estimated ? "\\~" : "";
  const auto size = [&](std::uint64_t bytes) {
    return fmt::format("{}{}", bytes == 0 ? "" : about, size_text(bytes));
  };
  const std::string remark = remark_of(row, one_program);
  return fmt::format("| {} | {} | {} | {}{} | {}{} |\n", size(figures.bytes_at_peak),
                     share_text(figures.bytes_at_peak, row.process_peak), size(figures.live_bytes),
                     about, count_text(figures.allocations), code_cell(call_site_name(row.frames)),
                     remark.empty() ? "" : " " + code_cell(remark));
}

std::string site_table(const Report& report, Space space, const Options& options,
                       std::size_t most_bytes) {
  const std::vector<SiteRow> rows = site_rows(report, space);
  const bool one_program = is_one_program(rows);
  std::string lines;
  std::size_t shown = 0;
  for (const SiteRow& row : rows) {
    if (shown == options.top) break;
    const SiteFigures& figures = row.figures;
    if (std::max({figures.bytes_at_peak, figures.live_bytes, figures.largest_bytes}) <
        options.min_bytes)
      continue;
    const std::string line = site_line(row, one_program);
    if (lines.size() + line.size() > most_bytes) break;
    lines += line;
    ++shown;
  }
  if (shown == 0) return {};
  if (shown < rows.size())
    lines += fmt::format("| | | | | {} |\n", counted(rows.size() - shown, "other site"));
  return fmt::format(
      "| At peak | Share | {} | Allocations | Call site ({}) |\n|--:|--:|--:|--:|:--|\n{}\n",
      live_title(report), to_text(space), lines);
}

std::string collapsed(std::string_view title, std::string_view body) {
  return body.empty()
             ? ""
             : fmt::format("<details><summary>{}</summary>\n\n{}</details>\n\n", title, body);
}

std::string site_tables(const Report& report, const Options& options) {
  const Space leading = leading_space(report);
  std::vector<Space> others = spaces_with_site_tables(report);
  std::erase(others, leading);
  const std::size_t most_bytes = kSiteTablesBytes / (others.size() + 1);
  std::string other_tables;
  for (const Space space : others) other_tables += site_table(report, space, options, most_bytes);
  return site_table(report, leading, options, most_bytes) +
         collapsed("Call sites in other spaces", other_tables);
}

std::string phases_block(const Report& report, const Options& options) {
  const std::string tables = phase_tables(report, options);
  return tables.empty() ? tables : code_block(std::string_view(tables).substr(1), kPhasesBytes);
}

std::string notes_list(const Report& report) {
  constexpr std::size_t kMostNotes = 8;
  std::string out;
  if (report.sample_bytes != 0)
    out += fmt::format("- {} Those are marked `~`.\n", sampling_text(report));
  if (report.process_count > 1) out += "- At peak and share are those of the heaviest process.\n";
  for (std::size_t index = 0; index < std::min(report.notes.size(), kMostNotes); ++index)
    out += fmt::format("- Note: {}\n", code_span(report.notes[index]));
  return out.empty() ? out : out + '\n';
}

}  // namespace

std::string markdown_text(const Report& report, const Options& options) {
  const std::vector<Finding> findings = findings_of(report, options);
  std::string found;
  for (const Finding& finding : findings) found += (found.empty() ? "" : "\n") + finding.text;
  Options without_sites = options;
  without_sites.top = 0;
  without_sites.top_is_set = true;
  // The empty line first ends whatever paragraph or table the file had before.
  return '\n' + heading(report, findings) +
         (found.empty() ? "" : code_block(found, kFindingsBytes)) + totals_table(report) +
         pressure_list(report) + site_tables(report, options) + notes_list(report) +
         phases_block(report, options) +
         collapsed("Failures, processes and other totals",
                   code_block(summary_text(report, without_sites), kLogBytes));
}

std::string_view fitted_to_step_summary(std::string_view markdown, std::uint64_t used_bytes) {
  // The last part is left to the step's other writers, and to runs that append at the same time.
  constexpr std::uint64_t kRoomForTables = 512 * kKiB;
  constexpr std::uint64_t kRoomForCleanRuns = 704 * kKiB;
  constexpr std::uint64_t kRoomForFindings = 896 * kKiB;
  if (used_bytes + markdown.size() <= kRoomForTables) return markdown;
  const std::string_view brief = markdown.substr(0, markdown.find(kTablesBegin));
  const auto has_sign = [&](Finding::Tone tone) {
    return brief.starts_with(fmt::format("\n### {}", kSigns[tone]));
  };
  const bool has_findings = has_sign(Finding::kFault) || has_sign(Finding::kWarning);
  return used_bytes + brief.size() <= (has_findings ? kRoomForFindings : kRoomForCleanRuns) ? brief
                                                                                            : "";
}

}  // namespace memwatch::report
