#include "model/failure.h"

namespace memwatch::report {

std::uint64_t Failure::held_bytes() const {
  if (!is_host(space)) return live_bytes_in(memory, space);
  return live_bytes_in(memory, Space::kHeap) + live_bytes_in(memory, Space::kMapped);
}

bool competes_with(Space holder, Space wanted) {
  return holder == wanted || (is_host(holder) && is_host(wanted)) ||
         (is_device(wanted) && holder == cache_in(wanted));
}

std::uint64_t live_bytes_in(const std::map<Space, SpaceUsage>& memory, Space space) {
  const auto usage = memory.find(space);
  return usage == memory.end() ? 0 : usage->second.all.live_bytes;
}

std::string_view name_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::kSizeBug: return "size_bug";
    case Verdict::kTooLarge: return "too_large";
    case Verdict::kAddressSpaceLimit: return "address_space_limit";
    case Verdict::kDataLimit: return "data_limit";
    case Verdict::kCommitLimit: return "commit_limit";
    case Verdict::kMapCountLimit: return "map_count_limit";
    case Verdict::kCgroupLimit: return "cgroup_limit";
    case Verdict::kHostFull: return "host_full";
    case Verdict::kDeviceFull: return "device_full";
    case Verdict::kDeviceShared: return "device_shared";
    case Verdict::kFragmentation: return "fragmentation";
    case Verdict::kFrameworkLimit: return "framework_limit";
    case Verdict::kRehearsedLimit: return "rehearsed_limit";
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

}  // namespace memwatch::report
