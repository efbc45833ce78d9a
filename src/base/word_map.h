// Word -> word, lock-free, with a lookup that usually reads one cache line. Keys are never removed.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "arch/machine.h"
#include "base/hash.h"

namespace memwatch {

// Open addressing. To grow, a thread seals each empty value of the table and copies the others to
// the next; a thread that meets a seal does the same work rather than wait. Old tables stay mapped
// for their readers. No key is 0, and no value is 0 or all ones.
//
// Writers are sequentially consistent. A put and a grower exchange the same empty value, so either
// the put wins and its value is copied, or the seal wins and the put moves to the next table.
class WordMap {
 public:
  // 0 when there is none.
  [[nodiscard, gnu::always_inline]] std::uint64_t find(std::uint64_t key) const {
    const Table table = current();
    for (std::size_t index = table.home_of(key);; index = table.after(index)) {
      // Relaxed: a key publishes nothing, and one whose value is not yet seen is only a miss.
      const std::uint64_t held = table.slots[index].key.load(std::memory_order_relaxed);
      if (held == key) [[likely]] {
        // Pairs with the writes in put and grow, so a value is never seen before what it refers to.
        const std::uint64_t value = table.slots[index].value.load(std::memory_order_acquire);
        return value == kSealed ? 0 : value;
      }
      if (held == 0) return 0;
    }
  }

  // Returns the key's value, which is `value` unless it had one. 0 when there is no room.
  std::uint64_t insert(std::uint64_t key, std::uint64_t value) { return put(key, value, false); }

  // If the map is growing at that moment, the earlier value may come back.
  void assign(std::uint64_t key, std::uint64_t value) { put(key, value, true); }

 private:
  static constexpr std::uint64_t kSealed = UINT64_MAX;
  // 16 KiB, growing fourfold to 16 MiB.
  static constexpr unsigned kFirstBits = 10;
  static constexpr unsigned kLevels = 6;

  struct Slot {
    std::atomic<std::uint64_t> key;
    std::atomic<std::uint64_t> value;
  };

  struct Table {
    Slot* slots;
    unsigned level;

    [[nodiscard]] unsigned bits() const { return kFirstBits + 2 * level; }
    [[nodiscard]] std::size_t size() const { return std::size_t{1} << bits(); }
    [[nodiscard]] std::size_t home_of(std::uint64_t key) const {
      return key * kHashMultiplier >> (64 - bits());
    }
    [[nodiscard]] std::size_t after(std::size_t index) const { return (index + 1) & (size() - 1); }
    // Takes an empty slot if the key has none, and then sets `claimed`.
    [[nodiscard]] Slot& slot_for(std::uint64_t key, bool& claimed) const;
  };

  [[nodiscard, gnu::always_inline]] Table current() const {
    // Pairs with the exchange that ends grow, so a table is never seen without the entries copied
    // to it. Its pointer was stored before that, so a relaxed load finds it.
    const unsigned level = level_.load(std::memory_order_acquire);
    return {level == 0 ? first_.data() : tables_[level].load(std::memory_order_relaxed), level};
  }

  std::uint64_t put(std::uint64_t key, std::uint64_t value, bool replaces);
  bool grow(Table old);

  std::atomic<unsigned> level_;  // Rises once that table has every entry.
  std::array<std::atomic<Slot*>, kLevels> tables_;
  alignas(arch::kCacheLine) std::atomic<std::size_t> keys_;  // Counts those being added too.
  alignas(arch::kCacheLine) mutable std::array<Slot, std::size_t{1} << kFirstBits> first_;
};

}  // namespace memwatch
