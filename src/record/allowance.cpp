#include "record/allowance.h"

#include <algorithm>
#include <span>

namespace memwatch::record {
namespace {

using Slot = BlockTable::SmallSlot;

// A smaller table is not worth the loss of exact figures.
constexpr std::int64_t kLeastHandedBack = 256 * kKiB;
// A sample keeps one of the table's pages, of which an interval of the heap has this many.
constexpr std::int64_t kPagesPerSample = ledger::Allowance::kSampleBytes / 8 / arch::kPageSize;

void charge(std::int64_t bytes) {
  process.context.header->table_bytes.add(bytes);
  if (process.context.allowance != nullptr) process.context.allowance->table_bytes.add(-bytes);
}

void charge_whole_process(std::int64_t sign) {
  constexpr std::int64_t kFixed = ledger::Allowance::kBytesPerProcess;
  ledger::Allowance* allowance = process.context.allowance;
  if (allowance == nullptr) return;
  const ledger::Header& header = *process.context.header;
  allowance->table_bytes.add(-sign *
                             (kFixed + header.table_bytes.get() + process.spare_bytes.get()));
  allowance->site_bytes.add(-sign * (kFixed / 3 + header.site_bytes.get()));
}

// Makes each exact block a sample or forgets it, as if it had been allocated under sampling. Other
// threads go on. One that frees a block at that very moment may count it a second time, which is
// far within the error of an estimate.
void thin_out(std::span<Slot> slots, Tally& tally, ByteSampler& sampler) {
  LedgerContext& context = process.context;
  for (Slot& slot : slots) {
    const Block block = slot.get_exact();
    if (!block) continue;
    const bool is_picked =
        sampler.picks(block.bytes, ledger::Allowance::kSampleBytes, [] { return kHashMultiplier; });
    const Block kept = is_picked ? Block{block.site + kSampleBit, block.bytes} : Block();
    auto* exact = tally.counters_for(context, Space::kHeap, block.site, block.bytes);
    auto* sampled = kept ? tally.counters_for(context, Space::kHeap, kept.site, kept.bytes) : exact;
    if (exact == nullptr || sampled == nullptr || !slot.replace(block, kept)) continue;
    tally.uncount_allocation(context, *exact, block.bytes);
    if (kept) tally.count_allocation(context, *sampled, Space::kHeap, kept.bytes);
  }
}

void release_empty_pages(std::span<Slot> slots) {
  constexpr std::size_t kPageSlots = arch::kPageSize / sizeof(Slot);
  const std::size_t to_page_start =
      (0 - reinterpret_cast<std::uintptr_t>(slots.data())) % arch::kPageSize;
  for (slots = slots.subspan(to_page_start / sizeof(Slot)); slots.size() >= kPageSlots;) {
    const std::size_t empty = std::ranges::find_if_not(slots, &Slot::is_empty) - slots.begin();
    const std::size_t pages = empty / kPageSlots;
    if (pages != 0) sys::call(SYS_madvise, slots.data(), pages * arch::kPageSize, MADV_DONTNEED);
    slots = slots.subspan(std::min((pages + 1) * kPageSlots, slots.size()));
  }
}

}  // namespace

void charge_process() { charge_whole_process(1); }
void refund_process() { charge_whole_process(-1); }

void charge_table(std::size_t bytes) {
  const auto whole = static_cast<std::int64_t>(bytes);
  charge(process.context.sample_bytes.get() == 0 ? whole : whole / kPagesPerSample);
}

bool take_if_spare(std::size_t bytes) {
  ledger::Allowance* allowance = process.context.allowance;
  if (allowance == nullptr || allowance->is_set.get() == 0) return true;
  const auto cost = static_cast<std::int64_t>(bytes);
  if (allowance->table_bytes.get() < 2 * cost) return false;
  allowance->table_bytes.add(-cost);
  process.spare_bytes.add(cost);
  return true;
}

void hand_back_table(ThreadState& state) {
  LedgerContext& context = process.context;
  const std::int64_t charged = context.header->table_bytes.get();
  if (context.sample_bytes.get() != 0 || charged < kLeastHandedBack ||
      process.hand_back_claimed.exchange(true))
    return;
  // The refund comes first, so that other processes do not give up their tables for the same need.
  charge(charged / kPagesPerSample - charged);
  context.allowance->any_handed_back.set(1);
  context.sample_bytes.set(ledger::Allowance::kSampleBytes);
  renew_epoch();
  ByteSampler sampler;
  process.heap_blocks->for_each_small_leaf([&](std::span<Slot> leaf) {
    thin_out(leaf, state.tally, sampler);
    release_empty_pages(leaf);
  });
  context.header->handed_back.set(1);
}

}  // namespace memwatch::record
