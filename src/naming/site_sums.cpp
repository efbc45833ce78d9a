#include "naming/site_sums.h"

#include <algorithm>
#include <map>

#include "model/text.h"
#include "naming/call_site.h"

namespace memwatch::report {

std::vector<SiteRow> site_rows(const Report& report, Space space) {
  std::map<std::pair<std::string, std::string>, SiteRow> by_name;
  for (const Process& process : report.processes) {
    for (const Site& site : merge_by_name(process.sites)) {
      if (site.space != space) continue;
      SiteRow& row = by_name[{process.name, call_site_name(site.frames)}];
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
  std::vector<SiteRow> rows;
  for (auto& [key, row] : by_name) rows.push_back(std::move(row));
  std::ranges::stable_sort(rows, std::greater(), [](const SiteRow& row) {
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

std::string remark_of(const SiteRow& row, bool one_program) {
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

bool is_one_program(const std::vector<SiteRow>& rows) {
  return std::ranges::all_of(rows,
                             [&](const SiteRow& row) { return row.process == rows[0].process; });
}

}  // namespace memwatch::report
