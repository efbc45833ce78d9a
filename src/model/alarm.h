// A kill, or a warning that one is near, as a report holds it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/end.h"
#include "model/site.h"
#include "model/verdict.h"

namespace memwatch::report {

struct Limit {
  enum Kind : std::uint8_t { kCgroup, kRam, kAddressSpace, kData, kDevice, kWarnAt };

  Kind kind = kRam;
  std::string name;  // Such as "the limit of cgroup /job".
  std::uint64_t bytes = 0;
  std::uint64_t used_bytes = 0;  // Without cache that the kernel can drop.
  int pid = 0;                   // Whose limit it is; 0 for one that the run shares.
  Space space = Space::kHeap;    // A device's space, or kHeap for the host.

  [[nodiscard]] double share() const {
    return static_cast<double>(used_bytes) / static_cast<double>(std::max<std::uint64_t>(bytes, 1));
  }
  [[nodiscard]] bool ends_in_a_kill() const { return kind == kCgroup || kind == kRam; }
  // Only touched pages count against these.
  [[nodiscard]] bool counts_resident_pages() const {
    return is_host(space) && kind != kAddressSpace && kind != kData;
  }
};
template <>
inline constexpr auto kNames<Limit::Kind> =
    names("cgroup", "ram", "address_space", "data", "device", "warn_at");

// Where a process's resident memory is. The parts add up to rss_bytes.
struct ResidentParts {
  std::uint64_t rss_bytes = 0;
  std::uint64_t heap_bytes = 0;
  std::uint64_t kept_by_malloc_bytes = 0;
  std::uint64_t mapped_bytes = 0;
  std::uint64_t file_bytes = 0;
  std::uint64_t shared_bytes = 0;
  std::uint64_t inherited_bytes = 0;
  std::uint64_t memwatch_bytes = 0;
  std::uint64_t unexplained_bytes = 0;
};

struct Share {
  int pid = 0;
  std::string name;
  std::uint64_t bytes = 0;
  // Its parent's pages, copied because one of the two wrote to them.
  std::uint64_t copied_bytes = 0;
};

// One call site in every process of one program.
struct Holder {
  std::string program;
  Site site;
  // What it is ranked by: the bytes that are in memory or, for other limits, those that are live.
  std::uint64_t weight = 0;
};

struct Alarm {
  enum Kind : std::uint8_t { kWarning, kKill, kStatus };

  Kind kind = kWarning;
  double seconds = 0;
  int pid = 0;  // These three describe a kill's victim.
  std::string name;
  End end;
  std::optional<Limit> limit;
  std::optional<Verdict> verdict;  // None when there is no evidence that memory was the cause.
  std::vector<std::string> cause;
  std::string next;
  std::vector<Share> shares;              // Heaviest first.
  std::optional<ResidentParts> resident;  // Of the heaviest.
  std::vector<Holder> holders;
  std::uint64_t memwatch_bytes = 0;  // Its own in the whole run, for an OOM kill.

  [[nodiscard]] bool counts_resident_pages() const {
    return kind == kStatus || !limit || limit->counts_resident_pages();
  }
};
template <>
inline constexpr auto kNames<Alarm::Kind> = names("warning", "kill", "status");

}  // namespace memwatch::report
