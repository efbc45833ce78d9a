#include "compare/gate_checks.h"

#include <algorithm>

namespace memwatch::report {

void check_budget(const Budget& budget, const Memory& memory, const RunFacts& facts, Gate& gate) {
  const auto check = [&](GateCheck::Measure measure, Space space, std::uint64_t value,
                         std::uint64_t allowed) {
    if (allowed != kNever) gate.checks.push_back({measure, space, value, allowed, {}, {}});
  };
  for (const SpaceKind& kind : kSpaceKinds) {
    // Each device has the same budget, so the fullest one decides.
    Space fullest = kind.first;
    for (const auto& [space, usage] : memory) {
      if (kind_of(space).first == kind.first &&
          usage.all.peak_bytes > usage_in(memory, fullest).peak_bytes)
        fullest = space;
    }
    check(GateCheck::kPeak, fullest, usage_in(memory, fullest).peak_bytes,
          budget.peaks[kind_index(fullest)]);
  }
  const Usage heap = usage_in(memory, Space::kHeap);
  check(GateCheck::kLive, Space::kHeap, heap.live_bytes, budget.live);
  check(GateCheck::kAllocations, Space::kHeap, heap.allocations, budget.allocations);
  check(GateCheck::kRss, Space::kHeap, facts.peak_rss_bytes, budget.rss);
  if (facts.peak_rss_bytes <= budget.rss && budget.rss != kNever &&
      (facts.peak_rss_bytes == 0 || facts.peak_rss_is_lower_bound))
    gate.unchecked.emplace_back("the peak RSS is not known up to the program's end");
}

void check_baseline(const Profile& baseline, const Memory& memory, Amount tolerance, Gate& gate) {
  for (const auto& [space, usage] : memory) {
    const std::uint64_t old_peak = usage_in(baseline.memory, space).peak_bytes;
    // Runtimes map whole arenas and stacks, and one more of them is no regression in a large heap.
    const std::uint64_t scale = std::max(
        old_peak, space == Space::kMapped ? usage_in(baseline.memory, Space::kHeap).peak_bytes : 0);
    const long double allowed =
        static_cast<long double>(old_peak) + tolerance.bytes +
        static_cast<std::uint64_t>(std::min(tolerance.share * static_cast<double>(scale), 0x1p63));
    gate.checks.push_back({GateCheck::kPeak,
                           space,
                           usage.all.peak_bytes,
                           allowed < kNever ? static_cast<std::uint64_t>(allowed) : kNever,
                           old_peak,
                           {}});
  }
}

bool needs_cuda(const Budget& budget) {
  return std::ranges::any_of(kSpaceKinds, [&](const SpaceKind& kind) {
    return is_cuda(kind.first) && budget.peaks[kind_index(kind.first)] != kNever;
  });
}

}  // namespace memwatch::report
