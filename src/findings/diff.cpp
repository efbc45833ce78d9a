#include <algorithm>

#include "compare/diff.h"
#include "findings/change_text.h"
#include "findings/holders.h"
#include "formats/text/text.h"

namespace memwatch::report {
namespace {

std::string headline(const Diff& diff) {
  if (diff.totals.empty() && diff.sites.empty()) return "memwatch: diff: no differences\n";
  std::string text = "memwatch: diff: " + counted(diff.sites.size(), "call site") + " changed";
  const auto moved = [](const Diff::Total& total) {
    return std::max(total.before.peak_bytes, total.after.peak_bytes) -
           std::min(total.before.peak_bytes, total.after.peak_bytes);
  };
  const auto most = std::ranges::max_element(diff.totals, {}, moved);
  if (most == diff.totals.end() || moved(*most) == 0) return text + "; the peaks did not\n";
  return fmt::format("{}; the {} peak {} by {}\n", text, to_text(most->space),
                     most->after.peak_bytes > most->before.peak_bytes ? "grew" : "shrank",
                     size_text(moved(*most)));
}

std::string totals_table(const Diff& diff) {
  constexpr std::string_view kRow = "  {:<22}{:>14}{:>14}{:>14}";
  std::string out = fmt::format(kRow, "", "old", "new", "change") + '\n';
  for (const Diff::Total& total : diff.totals) {
    const auto add = [&](std::string_view name, std::uint64_t Usage::* figure, auto text_of) {
      const std::uint64_t before = total.before.*figure;
      const std::uint64_t after = total.after.*figure;
      if (before == after && figure != &Usage::peak_bytes) return;
      out += fmt::format(kRow, fmt::format("{} {}", to_text(total.space), name), text_of(before),
                         text_of(after), change_text(before, after, text_of));
      const std::string share = relative_change_text(before, after);
      out += share.empty() ? "\n" : fmt::format("  {:>7}\n", share);
    };
    add("peak", &Usage::peak_bytes, size_text);
    add("live at exit", &Usage::live_bytes, size_text);
    add("allocated", &Usage::allocated_bytes, size_text);
    add("allocations", &Usage::allocations, count_text);
  }
  return diff.totals.empty() ? "" : out;
}

constexpr std::string_view kSiteColumns = "{:>11} {:>13} {:>11} {:>12}";

std::string change_columns(const SiteFigures& before, const SiteFigures& after) {
  return fmt::format(kSiteColumns, change_text(before.bytes_at_peak, after.bytes_at_peak),
                     change_text(before.live_bytes, after.live_bytes),
                     change_text(before.allocated_bytes, after.allocated_bytes),
                     change_text(before.allocations, after.allocations, count_text));
}

std::string sites_table(const Diff& diff, Space space, const Options& options) {
  std::string rows;
  std::size_t shown = 0;
  std::size_t hidden = 0;
  SiteFigures hidden_before;
  SiteFigures hidden_after;
  for (const SiteChange& change : diff.sites) {
    if (change.row().space != space) continue;
    const std::uint64_t size = std::max({change.distance(&SiteFigures::bytes_at_peak),
                                         change.distance(&SiteFigures::live_bytes),
                                         change.distance(&SiteFigures::allocated_bytes)});
    if (shown == options.top || size < options.min_bytes) {
      ++hidden;
      hidden_before += change.before();
      hidden_after += change.after();
      continue;
    }
    ++shown;
    rows += site_row(change_columns(change.before(), change.after()), change.row().frames,
                     change.old_row == nullptr   ? "(new)"
                     : change.new_row == nullptr ? "(gone)"
                                                 : "");
  }
  if (hidden != 0)
    rows += table_row(change_columns(hidden_before, hidden_after), counted(hidden, "other site"));
  if (rows.empty()) return {};
  const std::string heading =
      space == Space::kHeap ? "call site" : fmt::format("call site ({})", to_text(space));
  return '\n' +
         table_row(fmt::format(kSiteColumns, "at peak", "live at exit", "allocated", "allocations"),
                   heading) +
         rows;
}

}  // namespace

std::string diff_text(const Diff& diff, const Options& options) {
  std::string out = headline(diff) + totals_table(diff);
  for (std::size_t space = 0; space < kSpaceCount; ++space)
    out += sites_table(diff, static_cast<Space>(space), options);
  for (const std::string& note : diff.notes) out += labelled("note", printable(note));
  return out;
}

}  // namespace memwatch::report
