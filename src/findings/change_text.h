// How far a figure has moved.
#pragma once

#include <cstdint>
#include <string>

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

}  // namespace memwatch::report
