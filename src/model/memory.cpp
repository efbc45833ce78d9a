#include "model/memory.h"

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

Usage usage_in(const Memory& memory, Space space) {
  const auto usage = memory.find(space);
  return usage == memory.end() ? Usage() : usage->second.all;
}

bool uses_cuda(const Memory& memory) {
  return std::ranges::any_of(memory, [](const auto& entry) { return is_cuda(entry.first); });
}

std::uint64_t highest_peak(const Memory& memory) {
  std::uint64_t highest = 0;
  for (const auto& [space, usage] : memory) highest = std::max(highest, usage.all.peak_bytes);
  return highest;
}

void accumulate(Memory& total, const Memory& part) {
  for (const auto& [space, usage] : part) {
    accumulate(total[space].all, usage.all);
    accumulate(total[space].large, usage.large);
    accumulate(total[space].small, usage.small);
  }
}

}  // namespace memwatch::report
