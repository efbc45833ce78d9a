// The text of figures, for the cells of tables.
#pragma once

#include <cstdint>
#include <string>

#include "model/alarm.h"
#include "model/text.h"

namespace memwatch::report {

// "+1.50 MiB", "-20" with count_text, or "-" for no change.
inline std::string change_text(std::uint64_t before, std::uint64_t after,
                               std::string (*text_of)(std::uint64_t) = size_text) {
  if (before == after) return "-";
  return after > before ? '+' + text_of(after - before) : '-' + text_of(before - after);
}

// "+37%" or "-0.4%"; empty for no change, and for one from nothing.
inline std::string relative_change_text(std::uint64_t before, std::uint64_t after) {
  if (before == 0 || before == after) return {};
  const double percent = 100 * (static_cast<double>(after) / static_cast<double>(before) - 1);
  if (percent >= 900) return fmt::format("x{:.0f}", percent / 100 + 1);
  return fmt::format("{:+.{}f}%", percent, percent > -10 && percent < 10 ? 1 : 0);
}

// "77%" or "<1%".
inline std::string share_text(std::uint64_t part, std::uint64_t whole) {
  if (part == 0 || whole == 0) return "0%";
  const double percent =
      100.0 * static_cast<double>(std::min(part, whole)) / static_cast<double>(whole);
  return percent < 0.5 ? "<1%" : fmt::format("{:.0f}%", percent);
}

// One of a site's figures, with a ~ if it is an estimate.
inline std::string marked(const SiteFigures& figures, const std::string& text) {
  return figures.estimated && !text.starts_with('0') ? '~' + text : text;
}

// "(mapped, growing)"; empty for no words.
inline std::string bracketed(const std::vector<std::string>& words) {
  return words.empty() ? "" : fmt::format("({})", fmt::join(words, ", "));
}

// "840 MiB live heap + 61.0 MiB files + ...", without the smallest.
inline std::string resident_text(const ResidentParts& parts) {
  std::vector<Term> all = {
      {parts.heap_bytes, "live heap"},    {parts.kept_by_malloc_bytes, "kept by malloc"},
      {parts.mapped_bytes, "mapped"},     {parts.file_bytes, "files"},
      {parts.shared_bytes, "shared"},     {parts.inherited_bytes, "inherited"},
      {parts.memwatch_bytes, "memwatch"}, {parts.unexplained_bytes, "unexplained"}};
  std::erase_if(all, [&](const Term& part) { return part.bytes < parts.rss_bytes / 200; });
  return sum_text(all);
}

}  // namespace memwatch::report
