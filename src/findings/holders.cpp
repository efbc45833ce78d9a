#include "findings/holders.h"

#include "formats/text/text.h"
#include "model/text.h"
#include "naming/call_site.h"

namespace memwatch::report {

namespace {

constexpr std::size_t kHoldersShown = 5;
// A holder below this share of the live bytes is no part of the story.
constexpr std::uint64_t kLeastHolderShare = 200;

std::string remark_of(const Site& holder) {
  const SiteFigures& figures = holder.figures;
  std::vector<std::string_view> words;
  if (holder.space == Space::kMapped) words.emplace_back("mapped");
  if (figures.growing) words.emplace_back("growing");
  if (figures.frees == 0 && figures.allocations > 1) words.emplace_back("none freed");
  return words.empty() ? "" : fmt::format("({})", fmt::join(words, ", "));
}

}  // namespace

std::string marked(const SiteFigures& figures, const std::string& text) {
  return figures.estimated && !text.starts_with('0') ? '~' + text : text;
}

std::string site_row(std::string_view columns, const Stack& stack, std::string_view remark) {
  const std::size_t taken = columns.size() + 2 + (remark.empty() ? 0 : remark.size() + 2);
  return table_row(columns, call_site_name(stack, kLineWidth - std::min(taken, kLineWidth)),
                   remark);
}

std::string holder_lines(const std::vector<Site>& holders, std::uint64_t live_bytes,
                         const Options& options) {
  const std::uint64_t least = std::max(options.min_bytes, live_bytes / kLeastHolderShare);
  std::string rows;
  std::size_t shown = 0;
  for (const Site& holder : holders) {
    const SiteFigures& figures = holder.figures;
    if (figures.live_bytes < least || shown++ == std::min(options.top, kHoldersShown)) break;
    rows += site_row(fmt::format("{:>18} {:>11}", marked(figures, size_text(figures.live_bytes)),
                                 marked(figures, count_text(figures.live_blocks()))),
                     holder.frames, remark_of(holder));
  }
  if (rows.empty()) return {};
  return fmt::format("  held by {:>8} {:>11}  call site\n{}", "live", "blocks", rows);
}

}  // namespace memwatch::report
