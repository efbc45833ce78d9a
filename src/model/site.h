#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>

#include "model/frame.h"
#include "model/memory.h"

namespace memwatch::report {

struct SiteFigures {
  std::uint64_t live_bytes = 0;
  std::uint64_t bytes_at_peak = 0;
  std::uint64_t allocated_bytes = 0;
  std::uint64_t freed_bytes = 0;
  std::uint64_t allocations = 0;
  std::uint64_t frees = 0;
  std::uint64_t largest_bytes = 0;
  bool growing = false;  // Its live bytes rose again and again, and never fell.
  // Of the live bytes, for an alarm: an estimate of those in memory, and those not measured.
  std::uint64_t resident_bytes = 0;
  std::uint64_t unchecked_bytes = 0;
  bool estimated = false;  // Scaled up from sampled stacks.

  SiteFigures& operator+=(const SiteFigures& other) {
    if (other.live_bytes > live_bytes) growing = other.growing;
    estimated |= other.estimated;
    resident_bytes += other.resident_bytes;
    unchecked_bytes += other.unchecked_bytes;
    live_bytes += other.live_bytes;
    bytes_at_peak += other.bytes_at_peak;
    allocated_bytes += other.allocated_bytes;
    freed_bytes += other.freed_bytes;
    allocations += other.allocations;
    frees += other.frees;
    largest_bytes = std::max(largest_bytes, other.largest_bytes);
    return *this;
  }

  [[nodiscard]] std::uint64_t live_blocks() const {
    return Figures::at_least_zero(allocations - frees);
  }
};

struct Site {
  Space space{};
  SiteFigures figures;
  Stack frames;              // None for the rest of a space: the long tail, and what was cut.
  std::uint64_t stacks = 1;  // Above 1, `frames` are the inner ones of one of those stacks.
  bool partial = false;      // Its first allocations are counted in the long tail.
};

// Heaviest first. The elements are anything with `figures`.
void sort_by_weight(auto& sites) {
  std::ranges::stable_sort(sites, std::greater(), [](const auto& site) {
    return std::tuple(site.figures.bytes_at_peak, site.figures.live_bytes,
                      site.figures.allocated_bytes);
  });
}

}  // namespace memwatch::report
