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

std::string_view name_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::kSizeBug: return "size_bug";
    case Verdict::kTooLarge: return "too_large";
    case Verdict::kAddressSpaceLimit: return "address_space_limit";
    case Verdict::kDataLimit: return "data_limit";
    case Verdict::kCommitLimit: return "commit_limit";
    case Verdict::kMapCountLimit: return "map_count_limit";
    case Verdict::kDeviceFull: return "device_full";
    case Verdict::kNotMemory: return "not_memory";
    case Verdict::kUnknown: break;
  }
  return "unknown";
}

std::string_view name_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::kRetried: return "retried";
    case Outcome::kSurvived: return "survived";
    case Outcome::kUnresolved: break;
  }
  return "unresolved";
}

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
