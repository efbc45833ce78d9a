#include "report/diagnosis/failure.h"

namespace memwatch::report {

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
