// The line in /proc/PID/stat.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/text_buffer.h"
#include "base/units.h"

namespace memwatch {

// Points into the caller's text, which may be empty or cut short.
class ProcessStat {
 public:
  // Fields have the numbers that proc(5) gives them.
  static constexpr int kState = 3;
  static constexpr int kThreadCount = 20;
  static constexpr int kStartTime = 22;
  static constexpr int kExitStatus = 52;

  // The name, field 2, may itself hold brackets, spaces and line ends.
  explicit ProcessStat(std::string_view text) {
    if (const std::size_t end = text.rfind(')'); end != std::string_view::npos)
      from_name_end_ = {&text[end], text.size() - end};
  }

  // Such as 'R', 'T' or 'Z'; NUL if the text has none.
  [[nodiscard]] char state() const {
    const std::string_view text = field(kState);
    return text.empty() ? '\0' : text[0];
  }

  // None for a field that is missing or negative, or comes before the state.
  [[nodiscard]] std::optional<std::uint64_t> number(int index) const {
    return parse_count(field(index));
  }

 private:
  [[nodiscard]] std::string_view field(int index) const {
    std::string_view rest = from_name_end_;
    for (int passed = kState - 1; passed < index; ++passed) take_field(rest, ' ');
    return trimmed(take_field(rest, ' '));
  }

  std::string_view from_name_end_;
};

}  // namespace memwatch
