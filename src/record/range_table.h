// Page -> the mapping that covers it. Lock-free, and shaped like a page table, so that a huge
// mapping costs a few slots and any part of one can be removed.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "base/arena.h"
#include "base/assertion.h"
#include "record/extent_table.h"

namespace memwatch::record {

// The table is updated after the system call, when another thread may already have mapped and
// recorded the same pages. So each mapping has a serial number, and an update leaves alone whatever
// was recorded after its own call began. Slots change by exchange, so each page ends exactly once.
// Serials and slots are sequentially consistent, so serials follow the order of the calls.
class RangeTable {
 public:
  using Serial = std::uint64_t;

  struct Update {
    std::uintptr_t start;  // Both page-aligned.
    std::uintptr_t end;
    ExtentId extent;  // kNoExtent to remove.
    Serial began;
  };

  [[nodiscard]] Serial now() const { return serial_.load(); }

  // Calls ended(extent, start, end) for each piece that is replaced or removed, and for each piece
  // of the new extent that there is no memory to hold.
  void apply(Arena& arena, const Update& update, const auto& ended) {
    MEMWATCH_ASSERT((update.start | update.end) % arch::kPageSize == 0 &&
                    update.extent >> kExtentBits == 0);
    const std::uint64_t value =
        update.extent == kNoExtent ? 0 : leaf(update.extent, serial_.fetch_add(1) + 1);
    apply_in(root_, kRootShift, 0, arena, update, value, ended);
  }

  [[nodiscard]] ExtentId find(std::uintptr_t address) const {
    const Node* node = &root_;
    for (unsigned shift = kRootShift;; shift -= kFanBits) {
      const std::uint64_t held = (*node)[(address >> shift) % kFan].load();
      if (!is_node(held)) return extent_of(held);
      node = reinterpret_cast<const Node*>(held);
    }
  }

 private:
  static constexpr unsigned kFanBits = 6;
  static constexpr std::size_t kFan = std::size_t{1} << kFanBits;
  static constexpr unsigned kRootShift = arch::kPageBits + 5 * kFanBits;

  // A slot is 0, a Node's address, or an odd number made of a serial and an extent.
  using Slot = std::atomic<std::uint64_t>;
  using Node = std::array<Slot, kFan>;

  static std::uint64_t leaf(ExtentId extent, Serial serial) {
    return (serial << kExtentBits | extent) << 1 | 1;
  }
  static bool is_node(std::uint64_t held) { return held != 0 && held % 2 == 0; }
  static ExtentId extent_of(std::uint64_t held) { return (held >> 1) % (1U << kExtentBits); }
  static Serial serial_of(std::uint64_t held) { return held >> (kExtentBits + 1); }

  // Replaces a slot by a node that says the same. False when there is no memory.
  static bool split(Slot& slot, std::uint64_t held, Arena& arena) {
    Node* node = arena.make<Node>();
    if (node == nullptr) return false;
    // Relaxed: the node is private until the exchange, which pairs with the loads that find it.
    for (Slot& part : *node) part.store(held, std::memory_order_relaxed);
    slot.compare_exchange_strong(held, reinterpret_cast<std::uint64_t>(node));
    return true;
  }

  static void apply_in(Node& node, unsigned shift, std::uintptr_t base, Arena& arena,
                       const Update& update, std::uint64_t value, const auto& ended) {
    MEMWATCH_ASSERT(shift >= arch::kPageBits && shift <= kRootShift);
    const std::uintptr_t span = std::uintptr_t{1} << shift;
    const std::uintptr_t limit = std::min(update.end, base + kFan * span);
    for (std::uintptr_t start = std::max(base, update.start / span * span); start < limit;) {
      Slot& slot = node[(start >> shift) % kFan];
      const std::uintptr_t end = start + span;
      std::uint64_t held = slot.load();
      const bool may_change = held != value && serial_of(held) <= update.began;
      if (is_node(held)) {
        apply_in(*reinterpret_cast<Node*>(held), shift - kFanBits, start, arena, update, value,
                 ended);
      } else if (may_change && update.start <= start && end <= update.end) {
        if (!slot.compare_exchange_strong(held, value)) continue;
        if (held != 0) ended(extent_of(held), start, end);
      } else if (may_change && split(slot, held, arena)) {
        continue;
      } else if (value != 0) {
        ended(update.extent, std::max(start, update.start), std::min(end, update.end));
      }
      start = end;
    }
  }

  std::atomic<Serial> serial_;
  Node root_{};
};

}  // namespace memwatch::record
