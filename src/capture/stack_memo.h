// Recognises a stack that this thread has walked before, without walking it.
//
// An entry lists the words that a walk read. Checking them in order, and stopping at the first
// difference, makes the same loads as that walk would now. So a hit is exact, and as safe as a
// walk; it is faster because no load waits for the one before.
//
// A `context` tells apart stacks whose native frames are equal: it is a hash of the Python frames.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "base/hash.h"
#include "capture/stack_walker.h"
#include "ledger/layout.h"

namespace memwatch::capture {

class StackMemo {
 public:
  [[gnu::always_inline]] ledger::SiteId find(const void* hook_frame, std::uint64_t context = 0) {
    const auto* frame = static_cast<const std::uintptr_t*>(hook_frame);
    Set& set = set_for(frame, context);
    for (Entry& entry : set) {
      if (entry.key != key_of(frame, context) || !still_holds(entry, frame)) continue;
      const ledger::SiteId site = entry.site;
      if (&entry != set.data()) std::swap(entry, set[0]);
      return site;
    }
    return ledger::kNoSite;
  }

  void remember(const void* hook_frame, std::uint64_t context, std::span<const StackRead> reads,
                ledger::SiteId site) {
    if (reads.empty()) return;
    const auto* frame = static_cast<const std::uintptr_t*>(hook_frame);
    if (written_ % kRingSize + reads.size() > kRingSize)
      written_ += kRingSize - written_ % kRingSize;
    if (written_ > kLastPosition) clear();
    std::ranges::copy(reads, &ring_[written_ % kRingSize]);

    Set& set = set_for(frame, context);
    std::shift_right(set.begin(), set.end(), 1);
    set[0].key = key_of(frame, context);
    set[0].position = written_;
    set[0].site = site;
    set[0].read_count = reads.size();
    written_ += reads.size();
  }

  // After find or remember: that stack now has another site.
  void reassign(const void* hook_frame, std::uint64_t context, ledger::SiteId site) {
    set_for(static_cast<const std::uintptr_t*>(hook_frame), context)[0].site = site;
  }

  void clear() {
    sets_ = {};
    written_ = 0;
  }

 private:
  static constexpr unsigned kSetBits = 9;
  static constexpr std::uint32_t kRingSize = 16384;
  static constexpr std::uint32_t kLastPosition = UINT32_MAX - 2 * kRingSize;

  struct Entry {
    std::uint64_t key;
    std::uint32_t position;  // Of its reads, counted since the ring was empty.
    std::uint32_t site : ledger::kSiteBits;
    std::uint32_t read_count : 32 - ledger::kSiteBits;
  };
  using Set = std::array<Entry, arch::kCacheLine / sizeof(Entry)>;

  static std::uint64_t key_of(const std::uintptr_t* frame, std::uint64_t context) {
    return reinterpret_cast<std::uintptr_t>(frame) ^ context;
  }

  Set& set_for(const std::uintptr_t* frame, std::uint64_t context) {
    const std::uintptr_t caller = frame[arch::kReturnAddressOffset / arch::kWord];
    const std::uint64_t key = key_of(frame, context) * 4099 + caller;
    return sets_[key * kHashMultiplier >> (64 - kSetBits)];
  }

  [[nodiscard, gnu::always_inline]] bool still_holds(const Entry& entry,
                                                     const std::uintptr_t* frame) const {
    if (written_ - entry.position > kRingSize) return false;
    const StackRead* reads = &ring_[entry.position % kRingSize];
    const std::size_t count = entry.read_count;
#pragma GCC unroll 4
    for (std::size_t index = 0; index < count; ++index) {
      if (!reads[index].holds(frame)) return false;
    }
    return true;
  }

  std::array<Set, std::size_t{1} << kSetBits> sets_;
  std::uint32_t written_;
  std::array<StackRead, kRingSize> ring_;
};

}  // namespace memwatch::capture
