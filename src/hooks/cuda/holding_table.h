// Everything that the process holds from CUDA, by address or handle. Lock-free.
//
// The heap's block table will not do: handles are not addresses, and a reset or a failure has to
// list what is held. Entries are never unlinked, only reused, so a chain can be walked at any time.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/arena.h"
#include "base/hash.h"
#include "record/block_table.h"

namespace memwatch::hooks::cuda {

// Each kind has ids of its own.
enum class Kind : std::uint8_t {
  kVacant,
  kHidden,  // In one thread's hands, or alive only through its mappings.
  kAddress,
  kRegistered,
  kArray,
  kHandle,
  kMapping,
  kTensor,
  kContext,  // One that is not a primary context.
};

// The context whose end frees a holding: its address, or for a primary one, its device's space.
enum class Owner : std::uintptr_t { kNone };

struct Holding {
  // The kind, and a count of changes, so that a compare-and-swap proves that `id` is still its own.
  // The release store in become pairs with the acquire loads in kind and hide_if, so that no thread
  // finds an entry with the fields of its last use.
  std::atomic<std::uint32_t> state;
  ledger::Relaxed<ledger::SiteId> site;  // None for what is not counted as a block.
  ledger::Relaxed<std::uint64_t> id;
  ledger::Relaxed<std::uint64_t> bytes;
  ledger::Relaxed<Owner> owner;
  Holding* handle;                           // Of a mapping.
  Holding* next_unmapped;                    // Among the mappings that one call is removing.
  Holding* next;                             // Constant once the entry is in its chain.
  ledger::Relaxed<std::int32_t> references;  // Of a handle, its mappings included.
  ledger::Relaxed<Space> space;
  ledger::Relaxed<bool> is_segment;  // Of PyTorch's cache.

  [[nodiscard]] Kind kind() const { return kind_in(state.load(std::memory_order_acquire)); }

  // For an entry that this thread has hidden. It is the only writer, so its load is relaxed.
  void become(Kind kind) {
    state.store(successor(state.load(std::memory_order_relaxed), kind), std::memory_order_release);
  }

  // Succeeds for one thread, if the entry is of that kind and wanted(*this).
  bool hide_if(Kind kind, const auto& wanted) {
    std::uint32_t seen = state.load(std::memory_order_acquire);
    return kind_in(seen) == kind && wanted(*this) &&
           state.compare_exchange_strong(seen, successor(seen, Kind::kHidden));
  }

 private:
  static Kind kind_in(std::uint32_t state) { return static_cast<Kind>(state & 0xff); }
  static std::uint32_t successor(std::uint32_t state, Kind kind) {
    return (state | 0xff) + 1 + static_cast<std::uint32_t>(kind);
  }
};
static_assert(sizeof(Holding) == arch::kCacheLine);

class HoldingTable {
 public:
  // A hidden entry with that id, for the caller to fill in. Null when there is no memory.
  Holding* claim(Arena& arena, std::uint64_t id) {
    Holding* entry = first_in_chain(id, [](Holding& candidate) {
      return candidate.hide_if(Kind::kVacant, [](const Holding& /*any*/) { return true; });
    });
    if (entry == nullptr) {
      entry = arena.make<Holding>();
      if (entry == nullptr) return nullptr;
      entry->become(Kind::kHidden);
      std::atomic<Holding*>& chain = chain_of(id);
      entry->next = chain.load();
      while (!chain.compare_exchange_weak(entry->next, entry)) {
      }
    }
    entry->id.set(id);
    return entry;
  }

  Holding* find(Kind kind, std::uint64_t id) {
    return first_in_chain(
        id, [&](Holding& entry) { return entry.kind() == kind && entry.id.get() == id; });
  }

  // Call before the real free: after it, another thread may be given the same id.
  Holding* hide(Kind kind, std::uint64_t id) {
    return first_in_chain(id, [&](Holding& entry) {
      return entry.hide_if(kind, [&](const Holding& found) { return found.id.get() == id; });
    });
  }

  // Vacant and hidden entries too.
  void for_each(const auto& visit) {
    for (std::atomic<Holding*>& chain : chains_) {
      for (Holding* entry = chain.load(); entry != nullptr; entry = entry->next) visit(*entry);
    }
  }

 private:
  static constexpr unsigned kChainBits = 14;

  std::atomic<Holding*>& chain_of(std::uint64_t id) {
    return chains_[id * kHashMultiplier >> (64 - kChainBits)];
  }

  template <class Test>
  Holding* first_in_chain(std::uint64_t id, const Test& passes) {
    // Pairs with the exchange in claim, so an entry is never seen without its link, or as vacant.
    Holding* entry = chain_of(id).load(std::memory_order_acquire);
    while (entry != nullptr && !passes(*entry)) entry = entry->next;
    return entry;
  }

  std::array<std::atomic<Holding*>, std::size_t{1} << kChainBits> chains_;
};

}  // namespace memwatch::hooks::cuda
