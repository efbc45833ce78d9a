#include "report/model.h"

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

std::string_view name_of(End::Kind kind) {
  switch (kind) {
    case End::kRunning: return "running";
    case End::kExit: return "exit";
    case End::kSignal: return "signal";
    case End::kExec: return "exec";
    case End::kUnknown: break;
  }
  return "unknown";
}

void accumulate(std::map<Space, SpaceUsage>& total, const std::map<Space, SpaceUsage>& part) {
  for (const auto& [space, usage] : part) {
    accumulate(total[space].all, usage.all);
    accumulate(total[space].large, usage.large);
    accumulate(total[space].small, usage.small);
  }
}

}  // namespace memwatch::report
