// MEMWATCH_SAMPLE: which small heap blocks go on to be recorded, and which frees need a look.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "arch/machine.h"
#include "base/assertion.h"
#include "base/hash.h"

namespace memwatch::record {

// One per thread. Its small blocks are laid end to end in windows of `interval` bytes, and each
// window has a point at a random place. The point is drawn whatever the blocks are, so a block
// covers one with a chance of exactly its size over the interval, and no loop can fall in step.
class ByteSampler {
 public:
  // The hooks' first test: true for a block that surely misses the point, and needs nothing else.
  [[gnu::always_inline]] bool skips(std::uint64_t bytes) {
    if (bytes >= skippable_bytes_) return false;
    skippable_bytes_ -= bytes;
    return true;
  }

  // Makes skips() false, so that the next block reaches picks() or is recorded.
  void stop_skips() {
    position_ -= skippable_bytes_;
    skippable_bytes_ = 0;
  }

  // For a block under the interval that was not skipped. Stops the skips.
  bool picks(std::uint64_t bytes, std::uint64_t interval, const auto& seed) {
    MEMWATCH_ASSERT(bytes < interval);
    stop_skips();
    if (random_ == 0) {
      random_ = seed() | 1;
      start_window(interval);
    }
    const bool picked = (point_ + interval - position_) % interval < bytes;
    position_ += bytes;
    if (position_ >= interval) start_window(interval);
    return picked;
  }

  // Lets skips() pass fewer than `most_bytes`, and none beyond the point or the window's end.
  void allow_skips(std::uint64_t interval, std::uint64_t most_bytes) {
    stop_skips();
    if (random_ == 0) return;
    skippable_bytes_ = std::min((point_ >= position_ ? point_ : interval) - position_, most_bytes);
    position_ += skippable_bytes_;
  }

 private:
  void start_window(std::uint64_t interval) {
    random_ += 2 * kHashMultiplier;
    point_ = mix(random_, mix(random_, 0)) % interval;
    position_ = 0;
  }

  std::uint64_t skippable_bytes_ = 0;
  std::uint64_t position_ = 0;  // In the window, once the skippable bytes have been used.
  std::uint64_t point_ = 0;
  std::uint64_t random_ = 0;  // Odd once seeded.
};

// Counts the recorded blocks that start in each page, so that the free of an unsampled block reads
// one byte that is likely in the cache. Pages share counters, and a full counter stays full.
// Relaxed is enough: the program itself orders a block's free after its allocation.
class SampledPages {
 public:
  [[nodiscard, gnu::always_inline]] bool may_hold(const void* address) const {
    return counts_[index_of(address)].load(std::memory_order_relaxed) != 0;
  }

  void add(const void* address, int change) {
    std::atomic<std::uint8_t>& count = counts_[index_of(address)];
    std::uint8_t seen = count.load(std::memory_order_relaxed);
    MEMWATCH_ASSERT(seen + change >= 0);
    while (seen != UINT8_MAX &&
           !count.compare_exchange_weak(seen, static_cast<std::uint8_t>(seen + change),
                                        std::memory_order_relaxed)) {
    }
  }

 private:
  static constexpr std::size_t kCounters = std::size_t{1} << 17;

  static std::size_t index_of(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address) / arch::kPageSize % kCounters;
  }

  std::array<std::atomic<std::uint8_t>, kCounters> counts_;
};

}  // namespace memwatch::record
