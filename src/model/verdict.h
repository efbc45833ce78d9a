// What memwatch concludes of a failure or a kill.
#pragma once

#include <cstdint>

#include "model/enum_names.h"

namespace memwatch::report {

enum class Verdict : std::uint8_t {
  kSizeBug,
  kTooLarge,
  kAddressSpaceLimit,
  kDataLimit,
  kCommitLimit,
  kMapCountLimit,
  kCgroupLimit,
  kHostFull,
  kDeviceFull,
  kDeviceShared,
  kFragmentation,
  kFrameworkLimit,
  kRehearsedLimit,
  kShmFull,
  kNotMemory,
  kUnknown,
};
template <>
inline constexpr auto kNames<Verdict> = names(
    "size_bug", "too_large", "address_space_limit", "data_limit", "commit_limit", "map_count_limit",
    "cgroup_limit", "host_full", "device_full", "device_shared", "fragmentation", "framework_limit",
    "rehearsed_limit", "shm_full", "not_memory", "unknown");
static_assert(name_of(Verdict::kUnknown) == kNames<Verdict>.back());

}  // namespace memwatch::report
