// The ledger record of a failure or a reported large allocation.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "ledger/device_record.h"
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

struct Error {
  int code = 0;
  std::string_view name;
  std::string_view text;
};

// What a failed call wanted memory for. Only CUDA has other purposes than a block.
enum class Purpose : std::uint8_t {
  kBlock,
  kPoolBlock,     // From a stream-ordered pool.
  kContext,       // These three ask for no particular size.
  kCode,          // A module or a graph.
  kDriver,        // cuInit.
  kAddresses,     // A reservation with no memory behind it.
  kCacheAttempt,  // A segment for PyTorch, which will empty its cache and try again.
  kCacheRefused,  // PyTorch gave up after CUDA's refusal.
  kCacheLimit,    // PyTorch gave up without asking CUDA.
};

// What the events of one record have in common.
struct EventKey {
  SiteId site;
  Space space;
  bool negative;       // A size bug is kept apart from a shortage at the same site.
  std::int32_t error;  // An errno or cudaError number; 0 for a large allocation that succeeded.
  std::array<char, 32> call;
  Purpose purpose{};

  // PyTorch may serve a later request from its cache, with no CUDA call.
  [[nodiscard]] Space retry_space() const {
    return purpose >= Purpose::kCacheRefused ? cache_in(space) : space;
  }

  bool operator==(const EventKey&) const = default;
};

// Figures that only the process itself can get.
struct InsideFacts {
  Relaxed<std::uint64_t> memwatch_bytes;
  Relaxed<std::uint64_t> malloc_bytes;  // Taken from the kernel by malloc; 0 if unknown.
  // Both 0 unless it was MEMWATCH_LIMIT that refused.
  Relaxed<std::uint64_t> limit_bytes;
  Relaxed<std::uint64_t> limited_bytes;  // What the run held.
  DeviceFacts device;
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
  // Of a cache attempt's `count`, those after which PyTorch succeeded. When it gives up instead,
  // the attempt is taken out of `count`, and becomes an event of its own.
  Relaxed<std::uint64_t> recovered;
  InsideFacts facts;
  std::array<Follower, kFollowers> followers;

  [[nodiscard]] Request request() const {
    return {size.get(), element_count.get(), alignment.get()};
  }
};

}  // namespace memwatch::ledger
