// Recognises a native stack that this thread has walked before, without walking it.
//
// An entry lists the words that a walk read. Checking them in order, and stopping at the first
// difference, makes the same loads as that walk would now. So a hit is exact, and as safe as a
// walk; it is faster because no load waits for the one before.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "base/assertion.h"
#include "base/hash.h"
#include "ledger/layout.h"
#include "unwind/stack_walker.h"

namespace memwatch::unwind {

class StackMemo {
 public:
  // An entry, or none. Valid until the next remember().
  class Known {
   public:
    Known() = default;
    explicit operator bool() const { return static_cast<std::int64_t>(bits_) < 0; }

    // Set for a stack with no Python frames, once it has a site of its own in the heap.
    [[nodiscard]] ledger::SiteId heap_site() const { return static_cast<ledger::SiteId>(bits_); }

   private:
    friend StackMemo;
    explicit Known(std::uint64_t bits) : bits_(bits) {}
    [[nodiscard]] std::size_t end() const { return (bits_ >> 32) % kPositionLimit; }

    std::uint64_t bits_ = 0;  // The value of the read at which the check stopped.
  };

  // Tries only the latest hit among stacks that start alike.
  [[gnu::always_inline]] Known find_likeliest(const void* hook_frame, std::uint64_t hint = 0) {
    return check(set_for(hook_frame, hint)[0], hook_frame);
  }

  // `hint` spreads stacks that start alike. It need only be the same most of the time.
  [[gnu::always_inline]] Known find_unlikely(const void* hook_frame, std::uint64_t hint = 0) {
    Set& set = set_for(hook_frame, hint);
    for (Entry& entry : std::span(set).subspan<1>()) {
      if (const Known known = check(entry, hook_frame)) {
        std::swap(entry, set[0]);
        return known;
      }
    }
    return {};
  }

  [[gnu::always_inline]] Known find(const void* hook_frame, std::uint64_t hint) {
    const Known known = find_likeliest(hook_frame, hint);
    return known ? known : find_unlikely(hook_frame, hint);
  }

  // None if there are no reads. Unless it `may_grow`, it starts afresh rather than touch more of
  // its memory.
  Known remember(const void* hook_frame, std::uint64_t hint, std::span<const StackRead> reads,
                 std::uint64_t hash, bool may_grow = true) {
    if (reads.empty()) return {};
    touched_ = std::max({touched_, used_, kLeastWords});
    if (used_ + reads.size() + 2 > (may_grow ? kWords : touched_)) clear();
    Set& set = set_for(hook_frame, hint);
    std::shift_right(set.begin(), set.end(), 1);
    set[0] = key_of(hook_frame) | used_;

    std::ranges::copy(reads, &reads_[used_]);
    const std::size_t end = used_ + reads.size();
    // No address has the top bit, so this read never holds, and the check needs no count.
    const Known known(std::uint64_t{1} << 63 | end << 32);
    reads_[end] = {known.bits_, arch::kReturnAddressOffset / arch::kWord};
    reads_[end + 1].value = hash;
    used_ = end + 2;
    MEMWATCH_ASSERT(used_ <= kWords);
    return known;
  }

  [[nodiscard]] std::uint64_t hash_of(Known known) const { return reads_[known.end() + 1].value; }

  void set_heap_site(Known known, ledger::SiteId site) {
    MEMWATCH_ASSERT(known && known.end() < used_);
    reads_[known.end()].value = known.bits_ >> 32 << 32 | site;
  }

  void clear() {
    sets_ = {};
    used_ = 0;
  }

 private:
  static constexpr unsigned kSetBits = 9;
  static constexpr std::size_t kPositionLimit = std::size_t{1} << 15;
  static constexpr std::size_t kInLine = 16;
  static constexpr std::size_t kWords = 22'000;
  static constexpr std::size_t kLeastWords = 1000;

  // The hook's frame address, above the position of the reads. The latest hit comes first.
  using Entry = std::uint64_t;
  using Set = std::array<Entry, arch::kCacheLine / sizeof(Entry)>;

  static Entry key_of(const void* frame) {
    return reinterpret_cast<std::uintptr_t>(frame) * kPositionLimit;
  }

  Set& set_for(const void* frame, std::uint64_t hint) {
    const std::uintptr_t caller = arch::return_address_in(frame);
    return sets_[(key_of(frame) + caller + hint) * kHashMultiplier >> (64 - kSetBits)];
  }

  [[nodiscard, gnu::always_inline]] Known check(Entry entry, const void* hook_frame) const {
    const std::uint64_t position = entry ^ key_of(hook_frame);
    if (position >= kPositionLimit) return {};
    const auto* frame = static_cast<const std::uintptr_t*>(hook_frame);
    for (const StackRead* reads = &reads_[position];; reads += kInLine) {
#pragma GCC unroll 16
      for (std::size_t step = 0; step < kInLine; ++step) {
        const std::uintptr_t value = reads[step].value;
        if (frame[reads[step].index] != value) return Known(value);
      }
    }
  }

  std::array<Set, std::size_t{1} << kSetBits> sets_;
  std::size_t used_;
  std::size_t touched_;
  std::array<StackRead, kWords> reads_;
};

}  // namespace memwatch::unwind
