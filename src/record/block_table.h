// Block address -> site and requested size, kept beside the heap so that blocks need no header.
//
// Each address has its own slot, so there is no search and no contention: the allocator already
// orders the uses of one address. That holds only if a slot is emptied before the real free.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "base/arena.h"
#include "base/assertion.h"
#include "ledger/layout.h"
#include "record/extent_table.h"
#include "record/sampling.h"
#include "record/tally.h"

namespace memwatch::record {

struct Block {
  ledger::SiteId site = ledger::kNoSite;  // With kSampleBit for a sample.
  std::uint64_t bytes = 0;

  explicit operator bool() const { return site != ledger::kNoSite; }
};

// An array of 2^KeyBits slots, mapped a leaf at a time.
template <class Slot, unsigned KeyBits, unsigned LeafBits>
class SparseArray {
 public:
  [[nodiscard, gnu::always_inline]] Slot* find(std::uint64_t key) const {
    // Both pair with the exchange in Arena::make_once, so a part is mapped before it is found.
    const Branch* branch = root_[root_index(key)].load(std::memory_order_acquire);
    if (branch == nullptr) return nullptr;
    Leaf* leaf = (*branch)[branch_index(key)].load(std::memory_order_acquire);
    return leaf == nullptr ? nullptr : &(*leaf)[key % kLeafSlots];
  }

  // Null when there is no memory.
  [[gnu::always_inline]] Slot* find_or_make(Arena& arena, std::uint64_t key) {
    Slot* slot = find(key);
    return slot != nullptr ? slot : make(arena, key);
  }

  void for_each_leaf(const auto& visit) const {
    for (const auto& entry : root_) {
      const Branch* branch = entry.load(std::memory_order_acquire);
      for (std::size_t index = 0; branch != nullptr && index < kBranchSlots; ++index) {
        if (Leaf* leaf = (*branch)[index].load(std::memory_order_acquire)) visit(std::span(*leaf));
      }
    }
  }

  void (*on_new_leaf)(std::size_t bytes);

 private:
  static constexpr std::size_t kLeafSlots = std::size_t{1} << LeafBits;
  static constexpr unsigned kBranchBits = 15;
  static constexpr std::size_t kBranchSlots = std::size_t{1} << kBranchBits;
  static constexpr std::size_t kRootSlots = std::size_t{1} << (KeyBits - LeafBits - kBranchBits);
  using Leaf = std::array<Slot, kLeafSlots>;
  using Branch = std::array<std::atomic<Leaf*>, kBranchSlots>;

  static std::size_t root_index(std::uint64_t key) {
    return (key >> (LeafBits + kBranchBits)) % kRootSlots;
  }
  static std::size_t branch_index(std::uint64_t key) { return (key >> LeafBits) % kBranchSlots; }

  [[gnu::noinline]] Slot* make(Arena& arena, std::uint64_t key) {
    Branch* branch = arena.make_once(root_[root_index(key)]);
    Leaf* leaf = branch == nullptr ? nullptr : arena.make_once((*branch)[branch_index(key)]);
    if (leaf != nullptr && on_new_leaf != nullptr) on_new_leaf(sizeof(Leaf));
    return leaf == nullptr ? nullptr : &(*leaf)[key % kLeafSlots];
  }

  std::array<std::atomic<Branch*>, kRootSlots> root_;
};

// Blocks under 4 KiB cost 4 bytes for each 32 bytes of heap, bigger ones 16 for each 4 KiB.
class BlockTable {
 public:
  // At most one block of this size or more can start in an aligned range of this size.
  static constexpr std::uint32_t kSpan = 4096;

  class SmallSlot {
   public:
    [[nodiscard]] Block get() const {
      const std::uint32_t bits = load();
      return {bits / kSpan, bits % kSpan};
    }
    // None for a sample, too.
    [[nodiscard]] Block get_exact() const {
      const std::uint32_t bits = load();
      if (static_cast<std::int32_t>(bits) <= 0) return {};
      return {bits / kSpan, bits % kSpan};
    }
    [[nodiscard]] bool is_empty() const { return load() == 0; }
    void set(Block block) { bits_.store(bits_of(block), std::memory_order_relaxed); }

    // For a thread that does not own the block. False if it has been freed meanwhile.
    bool replace(Block old, Block block) {
      std::uint32_t bits = bits_of(old);
      return bits_.compare_exchange_strong(bits, bits_of(block), std::memory_order_relaxed);
    }

   private:
    static std::uint32_t bits_of(Block block) {
      MEMWATCH_ASSERT(block.site % kSampleBit < ledger::kSiteLimit && block.bytes < kSpan);
      return block.site * kSpan + block.bytes;
    }
    [[nodiscard]] std::uint32_t load() const { return bits_.load(std::memory_order_relaxed); }

    std::atomic<std::uint32_t> bits_;  // Relaxed: it publishes nothing but itself.
  };

  // glibc's blocks start at least 32 bytes apart. Other allocators put them 8 apart, and each of
  // the four positions within 32 bytes then has slots of its own.
  void allow_close_blocks() { position_mask_ = 24; }

  void list_large_blocks_in(ExtentTable& extents) { extents_ = &extents; }

  // `notify` gets the size of each new part of the small blocks' table, of which only the pages
  // that are used become resident.
  void on_growth(void (*notify)(std::size_t bytes)) { small_.on_new_leaf = notify; }
  void for_each_small_leaf(const auto& visit) const { small_.for_each_leaf(visit); }

  // For a table that holds only samples. False when there is no memory.
  bool expect_few_blocks(Arena& arena) {
    pages_ = arena.make<SampledPages>(Need::kUrgent);
    return pages_ != nullptr;
  }
  [[nodiscard]] bool has_few_blocks() const { return pages_ != nullptr; }

  [[nodiscard, gnu::always_inline]] bool surely_lacks(const void* address) const {
    return pages_ != nullptr && !pages_->may_hold(address);
  }

  // The slot for a block under kSpan bytes, if it has been mapped. The hooks' fast paths use it.
  [[nodiscard, gnu::always_inline]] SmallSlot* find_small(const void* address) const {
    return small_.find(small_key(reinterpret_cast<std::uintptr_t>(address)));
  }

  // False when there is no memory. `replaced` is a block at that address whose free was not seen.
  [[gnu::always_inline]] bool put(Arena& arena, const void* address, Block block, Block& replaced) {
    MEMWATCH_ASSERT(block && block.site % kSampleBit < ledger::kSiteLimit);
    if (!fill_slot(arena, address, block, replaced)) return false;
    if (pages_ != nullptr && !replaced) pages_->add(address, 1);
    return true;
  }

  // Removes the block. An unknown address gives none.
  [[gnu::always_inline]] Block take(const void* address) {
    if (surely_lacks(address)) return {};
    const Block block = empty_slot(address);
    if (pages_ != nullptr && block) pages_->add(address, -1);
    return block;
  }

 private:
  [[gnu::always_inline]] bool fill_slot(Arena& arena, const void* address, Block block,
                                        Block& replaced) {
    const auto bits = reinterpret_cast<std::uintptr_t>(address);
    if (block.bytes < kSpan) {
      SmallSlot* slot = small_.find_or_make(arena, small_key(bits));
      if (slot == nullptr) return false;
      replaced = slot->get();
      slot->set(block);
      return true;
    }
    BigSlot* slot = big_.find_or_make(arena, bits / kSpan);
    if (slot == nullptr) return false;
    replaced = {static_cast<ledger::SiteId>(slot->site_and_offset.get() / kSpan),
                slot->bytes.get()};
    unlist(*slot);
    if (extents_ != nullptr && block.bytes >= kLeastListed) {
      slot->extent.set(extents_->add(bits, block.bytes, block.site % kSampleBit));
    }
    slot->bytes.set(block.bytes);
    slot->site_and_offset.set(block.site * kSpan + bits % kSpan);
    return true;
  }

  [[gnu::always_inline]] Block empty_slot(const void* address) {
    const auto bits = reinterpret_cast<std::uintptr_t>(address);
    if (SmallSlot* slot = find_small(address); slot != nullptr && !slot->is_empty()) {
      const Block block = slot->get();
      slot->set({});
      return block;
    }
    BigSlot* slot = big_.find(bits / kSpan);
    const std::uint32_t tag = slot == nullptr ? 0 : slot->site_and_offset.get();
    if (tag == 0 || tag % kSpan != bits % kSpan) return {};
    slot->site_and_offset.set(0);
    unlist(*slot);
    return {tag / kSpan, slot->bytes.get()};
  }

  // From this size up glibc maps blocks one by one, and programs often leave them untouched.
  static constexpr std::uint64_t kLeastListed = 128 * kKiB;
  static constexpr unsigned kSmallKeyBits = arch::kAddressBits - 5;
  static_assert(std::uint64_t{kSampleBit} * kSpan == std::uint64_t{1} << 31, "the sign bit");

  struct BigSlot {
    ledger::Relaxed<std::uint32_t> site_and_offset;
    ledger::Relaxed<ExtentId> extent;
    ledger::Relaxed<std::uint64_t> bytes;
  };

  void unlist(BigSlot& slot) {
    if (slot.extent.get() == kNoExtent) return;
    extents_->remove(slot.extent.get());
    slot.extent.set(kNoExtent);
  }

  [[nodiscard]] std::uint64_t small_key(std::uintptr_t address) const {
    return address >> 5 | (address & position_mask_) << (kSmallKeyBits - 3);
  }

  std::uint64_t position_mask_;
  SampledPages* pages_;
  ExtentTable* extents_;
  SparseArray<SmallSlot, kSmallKeyBits + 2, 15> small_;
  SparseArray<BigSlot, arch::kAddressBits - 12, 10> big_;
};

}  // namespace memwatch::record
