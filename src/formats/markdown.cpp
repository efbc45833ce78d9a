#include <algorithm>
#include <array>

#include "findings/cells.h"
#include "findings/sections.h"
#include "findings/stacks.h"
#include "formats/formats.h"
#include "formats/markdown_syntax.h"
#include "formats/text/text.h"

namespace memwatch::report {
namespace {

// With the parts of fixed size, these stay under 64 KiB.
constexpr std::size_t kFindingsBytes = 16 * kKiB;
constexpr std::size_t kSiteTablesBytes = 20 * kKiB;
constexpr std::size_t kPhasesBytes = 4 * kKiB;
constexpr std::size_t kLogBytes = 6 * kKiB;

// For each tone of the worst finding.
constexpr std::array<std::string_view, kNames<Finding::Tone>.size()> kSigns = {"❌ ", "⚠️ ", "✅ "};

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
std::string sparkline(const std::vector<TimelinePoint>& timeline, const auto& figure) {
  constexpr std::array<std::string_view, 8> kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr std::size_t kWidth = 40;
  constexpr std::size_t kFewestPoints = 4;
  if (timeline.size() < kFewestPoints) return {};
  const std::uint64_t highest = figure(std::ranges::max(timeline, {}, figure));
  if (highest == 0) return {};
  std::string bars;
  auto point = timeline.begin();
  for (std::size_t column = 1; column <= kWidth; ++column) {
    // A point stands for the stretch that ends at it, which may reach into later columns.
    const double end = timeline.back().seconds * static_cast<double>(column) / kWidth;
    std::uint64_t bytes = figure(*point);
    while (point->seconds < end && point + 1 != timeline.end())
      bytes = std::max(bytes, figure(*++point));
    bars += kBars[__uint128_t{bytes} * (kBars.size() - 1) / highest];
  }
  return fmt::format("`{}` up to {}", bars, size_text(highest));
}

std::string pressure_list(const Report& report) {
  std::string out;
  const auto add = [&](std::string_view name, const auto& figure) {
    const std::string line = sparkline(report.timeline, figure);
    if (!line.empty()) out += fmt::format("- {} memory over time: {}\n", name, line);
  };
  add("Resident", [](const TimelinePoint& point) { return point.resident_bytes; });
  add("Device",
      [](const TimelinePoint& point) { return point.live_bytes[kind_index(Space::kFirstDevice)]; });
  if (const auto& limit = report.limit) {
    out += fmt::format("- Nearest limit: {} of {} ({} of {})\n",
                       share_text(limit->used_bytes, limit->bytes), code_span(limit->name),
                       size_text(limit->used_bytes), size_text(limit->bytes));
  }
  return out.empty() ? out : out + '\n';
}

std::string row_line(const Row& row) {
  std::string line = "|";
  // Two bare tildes would strike out what is between them.
  for (const std::string& cell : row.cells)
    line += fmt::format(" {}{} |", cell.starts_with('~') ? "\\" : "", cell);
  return fmt::format("{} {}{} |\n", line, code_cell(row.names[0]),
                     row.remark.empty() ? "" : " " + code_cell(row.remark));
}

std::string site_table(const Report& report, Space space, const Options& options,
                       std::size_t most_bytes) {
  const SiteRows rows(report, space);
  std::string lines;
  std::size_t shown = 0;
  for (const ProgramSite* site : rows.listed(options.top, options.min_bytes)) {
    const std::string line = row_line(rows.row_of(*site));
    if (lines.size() + line.size() > most_bytes) break;
    lines += line;
    ++shown;
  }
  if (shown == 0) return {};
  if (shown < rows.all().size())
    lines += fmt::format("| | | | | {} |\n", counted(rows.all().size() - shown, "other site"));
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
  Finding phases;
  add_phases(phases, report, options);
  if (phases.parts.empty()) return {};
  std::get<Table>(phases.parts[0].content).stands_apart = false;
  return code_block(text_of(phases), kPhasesBytes);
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

Document markdown(const Report& report, const Options& options) {
  const std::vector<Finding> findings = findings_by_tone(report, options);
  std::string found;
  for (const Finding& finding : findings) found += (found.empty() ? "" : "\n") + text_of(finding);
  Options without_sites = options;
  without_sites.top = 0;
  without_sites.top_is_set = true;
  // The empty line first ends whatever paragraph or table the file had before.
  const std::string brief =
      '\n' + heading(report, findings) + (found.empty() ? "" : code_block(found, kFindingsBytes));
  return {brief + totals_table(report) + pressure_list(report) + site_tables(report, options) +
              notes_list(report) + phases_block(report, options) +
              collapsed("Failures, processes and other totals",
                        code_block(summary_text(report, without_sites), kLogBytes)),
          brief.size() - 1, !findings.empty() && findings[0].tone != Finding::kGood};
}

}  // namespace memwatch::report
