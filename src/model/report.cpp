#include "model/report.h"

#include <algorithm>

namespace memwatch::report {
namespace {

void accumulate(Usage& total, const Usage& part) {
  total.live_bytes += part.live_bytes;
  total.peak_bytes = std::max(total.peak_bytes, part.peak_bytes);
  total.allocated_bytes += part.allocated_bytes;
  total.freed_bytes += part.freed_bytes;
  total.allocations += part.allocations;
  total.frees += part.frees;
}

}  // namespace

std::uint64_t highest_peak(const std::map<Space, SpaceUsage>& memory) {
  std::uint64_t highest = 0;
  for (const auto& [space, usage] : memory) highest = std::max(highest, usage.all.peak_bytes);
  return highest;
}

void accumulate(std::map<Space, SpaceUsage>& total, const std::map<Space, SpaceUsage>& part) {
  for (const auto& [space, usage] : part) {
    accumulate(total[space].all, usage.all);
    accumulate(total[space].large, usage.large);
    accumulate(total[space].small, usage.small);
  }
}

}  // namespace memwatch::report
