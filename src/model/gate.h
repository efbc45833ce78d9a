// What MEMWATCH_BUDGET and MEMWATCH_BASELINE made of a run.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/site.h"

namespace memwatch::report {

// A call site's part in a broken check, in the check's unit.
struct Culprit {
  Space space{};
  Stack frames;
  std::uint64_t value = 0;
  std::optional<std::uint64_t> baseline;  // None for a budget.
};

struct GateCheck {
  enum Measure : std::uint8_t { kPeak, kRss, kLive, kAllocations };

  Measure measure = kPeak;
  Space space = Space::kHeap;  // Means nothing for kRss.
  std::uint64_t value = 0;     // Bytes, or a count for kAllocations.
  std::uint64_t allowed = 0;
  std::optional<std::uint64_t> baseline;  // None for a budget.
  std::vector<Culprit> sites;             // The heaviest first; none when it passed.

  [[nodiscard]] bool passed() const { return value <= allowed; }
};
template <>
inline constexpr auto kNames<GateCheck::Measure> = names("peak", "rss", "live", "allocations");

struct Gate {
  std::vector<GateCheck> checks;
  std::vector<std::string> unchecked;  // Why something could not be checked. Each fails the gate.
  std::vector<std::string> notes;
  std::optional<int> exit_code;  // The status that the run ends with in place of the program's 0.

  [[nodiscard]] bool passed() const {
    return unchecked.empty() && std::ranges::all_of(checks, &GateCheck::passed);
  }
};

}  // namespace memwatch::report
