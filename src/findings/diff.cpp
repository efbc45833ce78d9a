#include <algorithm>

#include "findings/cells.h"
#include "findings/findings.h"
#include "naming/call_site.h"

namespace memwatch::report {
namespace {

std::string headline(const Diff& diff) {
  if (diff.totals.empty() && diff.sites.empty()) return "diff: no differences";
  std::string text = "diff: " + counted(diff.sites.size(), "call site") + " changed";
  const auto moved = [](const Diff::Total& total) {
    return std::max(total.before.peak_bytes, total.after.peak_bytes) -
           std::min(total.before.peak_bytes, total.after.peak_bytes);
  };
  const auto most = std::ranges::max_element(diff.totals, {}, moved);
  if (most == diff.totals.end() || moved(*most) == 0) return text + "; the peaks did not";
  return fmt::format("{}; the {} peak {} by {}", text, to_text(most->space),
                     most->after.peak_bytes > most->before.peak_bytes ? "grew" : "shrank",
                     size_text(moved(*most)));
}

Table totals_table(const Diff& diff) {
  Table table{{38, 14, 14, 9}, {{"old", "new", "change"}}};
  for (const Diff::Total& total : diff.totals) {
    const auto add = [&](std::string_view name, std::uint64_t Usage::* figure, auto text_of) {
      const std::uint64_t before = total.before.*figure;
      const std::uint64_t after = total.after.*figure;
      if (before == after && figure != &Usage::peak_bytes) return;
      table.rows.push_back(
          {.cells = {text_of(before), text_of(after), change_text(before, after, text_of),
                     relative_change_text(before, after)},
           .label = fmt::format("{} {}", to_text(total.space), name)});
    };
    add("peak", &Usage::peak_bytes, size_text);
    add("live at exit", &Usage::live_bytes, size_text);
    add("allocated", &Usage::allocated_bytes, size_text);
    add("allocations", &Usage::allocations, count_text);
  }
  return table;
}

std::vector<std::string> change_cells(const SiteFigures& before, const SiteFigures& after) {
  return {change_text(before.bytes_at_peak, after.bytes_at_peak),
          change_text(before.live_bytes, after.live_bytes),
          change_text(before.allocated_bytes, after.allocated_bytes),
          change_text(before.allocations, after.allocations, count_text)};
}

Table sites_table(const Diff& diff, Space space, const Options& options) {
  const std::string heading =
      space == Space::kHeap ? "call site" : fmt::format("call site ({})", to_text(space));
  Table table{
      {11, 14, 12, 13}, {{"at peak", "live at exit", "allocated", "allocations"}, {heading}}, true};
  std::size_t hidden = 0;
  SiteFigures hidden_before;
  SiteFigures hidden_after;
  for (const SiteChange& change : diff.sites) {
    if (change.site().space != space) continue;
    const std::uint64_t size = std::max({change.distance(&SiteFigures::bytes_at_peak),
                                         change.distance(&SiteFigures::live_bytes),
                                         change.distance(&SiteFigures::allocated_bytes)});
    if (table.rows.size() == options.top || size < options.min_bytes) {
      ++hidden;
      hidden_before += change.before();
      hidden_after += change.after();
      continue;
    }
    table.rows.push_back({change_cells(change.before(), change.after()),
                          call_site_names(change.site().frames),
                          change.old_site == nullptr   ? "(new)"
                          : change.new_site == nullptr ? "(gone)"
                                                       : ""});
  }
  if (hidden != 0)
    table.rows.push_back(
        {change_cells(hidden_before, hidden_after), {counted(hidden, "other site")}});
  return table;
}

}  // namespace

Finding diff_finding(const Diff& diff, const Options& options) {
  Finding finding{headline(diff)};
  finding.add("", totals_table(diff));
  for (std::size_t space = 0; space < kSpaceCount; ++space)
    finding.add("", sites_table(diff, static_cast<Space>(space), options));
  for (const std::string& note : diff.notes) finding.add("note", printable(note));
  return finding;
}

}  // namespace memwatch::report
