#include "report/render/site_table_text.h"

#include <algorithm>
#include <map>

#include "report/render/holders_text.h"
#include "report/render/text_layout.h"
#include "report/symbols/call_site.h"
#include "report/text.h"

namespace memwatch::report {
namespace {

struct Row {
  std::string process;
  Stack frames;
  SiteFigures figures;
  std::uint64_t process_peak = 0;    // Of the process that `figures.bytes_at_peak` comes from.
  std::vector<std::uint64_t> peaks;  // The site's bytes at each process's peak.
  bool has_source = false;
};

// Processes peak at different moments, so for one program's site the highest figure stands.
std::vector<Row> rows_of(const Report& report, Space space) {
  std::map<std::pair<std::string, std::string>, Row> by_name;
  for (const Process& process : report.processes) {
    for (const Site& site : merge_by_name(process.sites)) {
      if (site.space != space) continue;
      Row& row = by_name[{process.name, call_site_name(site.frames)}];
      if (site.figures.bytes_at_peak >= row.figures.bytes_at_peak) {
        const auto usage = process.memory.find(space);
        row.process_peak = usage == process.memory.end() ? 0 : usage->second.all.peak_bytes;
      }
      row.peaks.push_back(site.figures.bytes_at_peak);
      const std::uint64_t highest = std::max(row.figures.bytes_at_peak, site.figures.bytes_at_peak);
      row.process = process.name;
      row.frames = site.frames;
      row.figures += site.figures;
      row.figures.bytes_at_peak = highest;
      row.has_source = !site.frames.empty() && site.frames.back()->line != 0;
    }
  }
  std::vector<Row> rows;
  for (auto& [key, row] : by_name) rows.push_back(std::move(row));
  std::ranges::stable_sort(rows, std::greater(), [](const Row& row) {
    return std::tuple(row.figures.bytes_at_peak, row.figures.live_bytes,
                      row.figures.allocated_bytes);
  });
  return rows;
}

std::string share_text(std::uint64_t part, std::uint64_t whole) {
  if (part == 0 || whole == 0) return "0%";
  const double percent =
      100.0 * static_cast<double>(std::min(part, whole)) / static_cast<double>(whole);
  return percent < 0.5 ? "<1%" : fmt::format("{:.0f}%", percent);
}

// "(growing) [python x4]". Processes where the site held under half as much are not counted.
std::string remark_of(const Row& row, bool one_program) {
  const auto alike = std::ranges::count_if(row.peaks, [&](std::uint64_t bytes) {
    return bytes != 0 && bytes >= row.figures.bytes_at_peak / 2;
  });
  std::vector<std::string> where;
  if (!one_program) where.push_back(shortened(printable(row.process), 15));
  if (alike > 1) where.push_back(fmt::format("x{}", alike));
  std::vector<std::string> remarks;
  if (row.figures.growing) remarks.emplace_back("(growing)");
  if (!where.empty()) remarks.push_back(fmt::format("[{}]", fmt::join(where, " ")));
  return fmt::format("{}", fmt::join(remarks, " "));
}

std::string heading_of(Space space) {
  if (space == Space::kHeap) return "call site";
  return space == Space::kMapped ? "call site (mapped)" : "call site on " + to_text(space);
}

std::string columns(std::string_view at_peak, std::string_view share, std::string_view live,
                    std::string_view allocations) {
  return fmt::format("{:>10} {:>6} {:>13} {:>12}", at_peak, share, live, allocations);
}

}  // namespace

std::string site_table_text(const Report& report, Space space, std::size_t most_rows,
                            std::uint64_t min_bytes) {
  const std::vector<Row> rows = rows_of(report, space);
  if (rows.empty() || most_rows == 0) return {};
  const std::uint64_t peak = report.memory.at(space).all.peak_bytes;
  const bool one_ledger = report.processes.size() == 1 && report.other_processes.empty();
  const bool one_program =
      std::ranges::all_of(rows, [&](const Row& row) { return row.process == rows[0].process; });

  std::string out =
      '\n' +
      table_row(columns("at peak", "share",
                        report.end.kind == End::kRunning ? "live" : "live at exit", "allocations"),
                heading_of(space));
  SiteFigures rest;
  std::size_t shown = 0;
  bool any_source = false;
  for (const Row& row : rows) {
    const SiteFigures& figures = row.figures;
    const std::uint64_t size =
        std::max({figures.bytes_at_peak, figures.live_bytes, figures.largest_bytes});
    if (shown == most_rows || size < min_bytes) {
      rest += figures;
      continue;
    }
    ++shown;
    any_source |= row.has_source;
    out += site_row(columns(size_text(figures.bytes_at_peak),
                            share_text(figures.bytes_at_peak, row.process_peak),
                            size_text(figures.live_bytes), count_text(figures.allocations)),
                    row.frames, remark_of(row, one_program));
  }
  // Processes that were kept as totals only.
  for (const auto& [name, group] : report.other_processes) {
    const auto usage = group.memory.find(space);
    if (usage == group.memory.end()) continue;
    rest.live_bytes += usage->second.all.live_bytes;
    rest.allocations += usage->second.all.allocations;
  }
  if (rest.allocations != 0) {
    out += table_row(columns(one_ledger ? size_text(rest.bytes_at_peak) : "-",
                             one_ledger ? share_text(rest.bytes_at_peak, peak) : "-",
                             size_text(rest.live_bytes), count_text(rest.allocations)),
                     report.other_processes.empty() ? counted(rows.size() - shown, "other site")
                                                    : "other sites");
  }
  if (report.process_count > 1 && space == Space::kHeap) {
    out += labelled(
        "note",
        "at peak and share are those of the heaviest process; xN: N processes held about as much");
  }
  if (shown != 0 && !any_source && space == Space::kHeap) {
    out +=
        labelled("note", "for source lines, build with -g or install the program's debug symbols");
  }
  return out;
}

}  // namespace memwatch::report
