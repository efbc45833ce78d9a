// The ledger record of a failure or a reported large allocation.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "ledger/layout.h"

namespace memwatch::ledger {

// What a call asked for. The size is `count` times `size`, which may overflow.
struct Request {
  std::uint64_t size = 0;
  std::uint64_t count = 1;
  std::uint64_t alignment = 0;

  [[nodiscard]] bool overflows() const {
    std::uint64_t product = 0;
    return __builtin_mul_overflow(size, count, &product);
  }
  [[nodiscard]] std::uint64_t bytes() const { return overflows() ? UINT64_MAX : size * count; }
  [[nodiscard]] bool is_negative() const { return static_cast<std::int64_t>(bytes()) < 0; }
};

// What the events of one record have in common.
struct EventKey {
  SiteId site;
  Space space;
  bool negative;       // A size bug is kept apart from a shortage at the same site.
  std::int32_t error;  // An errno or cudaError number; 0 for a large allocation that succeeded.
  std::array<char, 32> call;

  bool operator==(const EventKey&) const = default;
};

// Figures that only the process itself can get.
struct InsideFacts {
  Relaxed<std::uint64_t> memwatch_bytes;
  Relaxed<std::uint64_t> malloc_bytes;  // Taken from the kernel by malloc; 0 if unknown.
  Relaxed<std::uint64_t> device_free_bytes;
  Relaxed<std::uint64_t> device_total_bytes;  // 0 if unknown.
};

// Failures, or allocations above MEMWATCH_LARGE, of one kind at one site. Any thread may update it;
// when two do so at once, the latest request may mix their fields.
struct EventRecord {
  static constexpr RecordKind kKind = RecordKind::kEvent;
  static constexpr std::size_t kFollowers = 16;

  // A site where a thread succeeded after failing here. Telling a retry from unrelated work takes
  // symbols, so the watcher decides.
  struct Follower {
    std::atomic<SiteId> site;
    Relaxed<std::uint64_t> failures_followed;
  };

  RecordHeader header;
  EventKey key;
  std::array<char, 48> error_name;
  std::array<char, 128> error_text;

  Relaxed<std::uint64_t> count;
  Relaxed<std::uint64_t> order;  // The header's event count at the latest occurrence.
  Relaxed<std::uint64_t> size;
  Relaxed<std::uint64_t> element_count;
  Relaxed<std::uint64_t> alignment;
  Relaxed<std::uint32_t> snapshots_wanted;
  InsideFacts facts;
  std::array<Follower, kFollowers> followers;

  [[nodiscard]] Request request() const {
    return {size.get(), element_count.get(), alignment.get()};
  }
};

}  // namespace memwatch::ledger
