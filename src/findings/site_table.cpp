#include <algorithm>

#include "findings/cells.h"
#include "findings/sections.h"
#include "naming/call_site.h"

namespace memwatch::report {
namespace {

std::string heading_of(Space space) {
  if (space == Space::kHeap) return "call site";
  return fmt::format(fmt::runtime(is_host(space) ? "call site ({})" : "call site on {}"),
                     to_text(space));
}

std::vector<std::string> cells_of(const SiteFigures& figures, std::uint64_t peak) {
  return {marked(figures, size_text(figures.bytes_at_peak)),
          share_text(figures.bytes_at_peak, peak), marked(figures, size_text(figures.live_bytes)),
          marked(figures, count_text(figures.allocations))};
}

// With the processes that were kept as totals only.
SiteFigures sum_unlisted(const Report& report, Space space, const SiteRows& rows,
                         const std::vector<const ProgramSite*>& listed) {
  SiteFigures rest;
  for (const ProgramSite& site : rows.all()) {
    if (!std::ranges::binary_search(listed, &site)) rest += site.figures;
  }
  for (const ProcessGroup& group : report.other_processes) {
    rest.live_bytes += usage_in(group.memory, space).live_bytes;
    rest.allocations += usage_in(group.memory, space).allocations;
  }
  return rest;
}

}  // namespace

SiteRows::SiteRows(const Report& report, Space space)
    : sites_(program_sites(report, space)),
      is_one_program_(std::ranges::all_of(
          sites_, [&](const ProgramSite& site) { return site.program == sites_[0].program; })) {}

std::vector<const ProgramSite*> SiteRows::listed(std::size_t most, std::uint64_t min_bytes) const {
  std::vector<const ProgramSite*> listed;
  for (const ProgramSite& site : sites_) {
    const SiteFigures& figures = site.figures;
    if (listed.size() == most) break;
    if (std::max({figures.bytes_at_peak, figures.live_bytes, figures.largest_bytes}) >= min_bytes)
      listed.push_back(&site);
  }
  return listed;
}

Row SiteRows::row_of(const ProgramSite& site) const {
  return {cells_of(site.figures, site.process_peak), call_site_names(site.frames), remark_of(site)};
}

std::string SiteRows::remark_of(const ProgramSite& site) const {
  const auto alike = std::ranges::count_if(site.peaks, [&](const SiteSum::Peak& peak) {
    return peak.bytes != 0 && peak.bytes >= site.figures.bytes_at_peak / 2;
  });
  std::vector<std::string> where;
  if (!is_one_program_) where.push_back(shortened(printable(site.program), 15));
  if (alike > 1) where.push_back(fmt::format("x{}", alike));
  std::vector<std::string> remarks;
  if (site.figures.growing) remarks.emplace_back("(growing)");
  if (!where.empty()) remarks.push_back(fmt::format("[{}]", fmt::join(where, " ")));
  return fmt::format("{}", fmt::join(remarks, " "));
}

void add_site_table(Finding& finding, const Report& report, Space space, std::size_t most_rows,
                    std::uint64_t min_bytes) {
  const SiteRows rows(report, space);
  if (rows.all().empty() || most_rows == 0) return;
  const char* live = report.end.kind == End::kRunning ? "live" : "live at exit";
  Table table{
      {10, 7, 14, 13}, {{"at peak", "share", live, "allocations"}, {heading_of(space)}}, true};
  const std::vector listed = rows.listed(most_rows, min_bytes);
  for (const ProgramSite* site : listed) table.rows.push_back(rows.row_of(*site));
  if (const SiteFigures rest = sum_unlisted(report, space, rows, listed); rest.allocations != 0) {
    const bool knows_all = report.other_processes.empty();
    Row row{cells_of(rest, report.peak_in(space)),
            {knows_all ? counted(rows.all().size() - listed.size(), "other site") : "other sites"}};
    // Several processes' peaks do not add up.
    if (report.processes.size() != 1 || !knows_all) row.cells[0] = row.cells[1] = "-";
    table.rows.push_back(std::move(row));
  }
  finding.add("", std::move(table));
  if (space != Space::kHeap) return;
  if (report.process_count > 1) {
    finding.add(
        "note",
        "at peak and share are those of the heaviest process; xN: N processes held about as much");
  }
  const auto has_source = [](const Site* site) {
    return !site->frames.empty() && site->frames.back()->line != 0;
  };
  if (!listed.empty() && std::ranges::none_of(listed, has_source))
    finding.add("note", "for source lines, build with -g or install the program's debug symbols");
}

}  // namespace memwatch::report
