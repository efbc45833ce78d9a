// Return address -> unwind rule. Lock-free and lossy: a missing rule is derived again.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "base/hash.h"
#include "capture/unwind_rule.h"

namespace memwatch::capture {

class RuleCache {
 public:
  // A rule of kind kNone when there is none.
  [[nodiscard, gnu::always_inline]] UnwindRule find(std::uintptr_t address) const {
    const Table table{table_.load(std::memory_order_acquire)};
    if (table.bits == 0) return {};
    for (const Entry& entry : table.bucket_for(address)) {
      const std::uint64_t rule = entry.rule.get();
      if (entry.address_with(rule) == address) return std::bit_cast<UnwindRule>(rule);
    }
    return {};
  }

  void insert(std::uintptr_t address, UnwindRule rule);

 private:
  // The two words are written separately. Sealing the address with the rule makes a torn entry
  // match no address.
  struct Entry {
    ledger::Relaxed<std::uint64_t> sealed_address;
    ledger::Relaxed<std::uint64_t> rule;

    [[nodiscard]] std::uintptr_t address_with(std::uint64_t its_rule) const {
      return sealed_address.get() ^ (its_rule * kHashMultiplier);
    }
  };
  using Bucket = std::array<Entry, arch::kCacheLine / sizeof(Entry)>;

  // The buckets' page-aligned address, and in the low bits how far to shift a hash.
  struct Table {
    std::uintptr_t bits;

    [[nodiscard]] unsigned shift() const { return bits % 64; }
    [[nodiscard]] std::size_t size() const { return std::size_t{1} << (64 - shift()); }
    [[nodiscard]] Bucket* buckets() const { return reinterpret_cast<Bucket*>(bits - shift()); }
    [[nodiscard]] Bucket& bucket_for(std::uintptr_t address) const {
      return buckets()[address * kHashMultiplier >> shift()];
    }
    void put(std::uintptr_t address, std::uint64_t rule, std::uint64_t victim) const;
  };

  Table grow(Table old);

  std::atomic<std::uintptr_t> table_;
  ledger::Relaxed<std::uint64_t> insertions_;
};

}  // namespace memwatch::capture
