// MEMWATCH_LIMIT: the allocations that a smaller machine would refuse.
#pragma once

#include <cstdint>

#include "record/process.h"

namespace memwatch::record {

// A space's limit, and what the whole run holds there.
struct LimitUsage {
  std::uint64_t limit_bytes;
  std::uint64_t used_bytes;

  [[nodiscard]] std::uint64_t free_bytes() const {
    return limit_bytes - std::min(used_bytes, limit_bytes);
  }
};

// The limit is 0 for a space that has none.
LimitUsage limit_usage_in(Space space);

// Whether a call that wants this many more bytes must fail.
[[gnu::noinline]] bool refuses(Space space, std::uint64_t bytes);

[[gnu::always_inline]] inline bool heap_refuses(std::uint64_t bytes) {
  return __builtin_expect(inherited.options.limit.heap != 0, 0) && refuses(Space::kHeap, bytes);
}

// Whether the calling thread's latest request in that space was refused here.
bool was_refused(Space space);

}  // namespace memwatch::record
