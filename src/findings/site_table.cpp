#include "findings/site_table.h"

#include <algorithm>

#include "findings/holders.h"
#include "formats/text/text.h"
#include "model/text.h"
#include "naming/site_sums.h"

namespace memwatch::report {
namespace {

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
  const std::vector<SiteRow> rows = site_rows(report, space);
  if (rows.empty() || most_rows == 0) return {};
  const std::uint64_t peak = report.memory.at(space).all.peak_bytes;
  const bool one_ledger = report.processes.size() == 1 && report.other_processes.empty();
  const bool one_program = is_one_program(rows);

  std::string out =
      '\n' +
      table_row(columns("at peak", "share",
                        report.end.kind == End::kRunning ? "live" : "live at exit", "allocations"),
                heading_of(space));
  SiteFigures rest;
  std::size_t shown = 0;
  bool any_source = false;
  for (const SiteRow& row : rows) {
    const SiteFigures& figures = row.figures;
    const std::uint64_t size =
        std::max({figures.bytes_at_peak, figures.live_bytes, figures.largest_bytes});
    if (shown == most_rows || size < min_bytes) {
      rest += figures;
      continue;
    }
    ++shown;
    any_source |= row.has_source;
    out += site_row(columns(marked(figures, size_text(figures.bytes_at_peak)),
                            share_text(figures.bytes_at_peak, row.process_peak),
                            marked(figures, size_text(figures.live_bytes)),
                            marked(figures, count_text(figures.allocations))),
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
    out += table_row(columns(one_ledger ? marked(rest, size_text(rest.bytes_at_peak)) : "-",
                             one_ledger ? share_text(rest.bytes_at_peak, peak) : "-",
                             marked(rest, size_text(rest.live_bytes)),
                             marked(rest, count_text(rest.allocations))),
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
