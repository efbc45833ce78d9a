#include "hooks/cuda/holdings.h"

#include "base/assertion.h"
#include "hooks/cuda/driver.h"
#include "record/process.h"

namespace memwatch::hooks::cuda {
namespace {

using record::inherited;
using record::process;

// PyTorch's small pool has segments of this size, and its large pool only bigger ones.
constexpr std::uint64_t kSmallSegment = 2 * kMiB;

// The address of the holdings, and above it the generation of the ledger that they belong to.
// Its acquire load pairs with the exchange, so the holdings are mapped before they are found.
constinit std::atomic<std::uint64_t> current{0};

}  // namespace

Holdings* Holdings::of_process() {
  if (!record::ensure_started() || !inherited.options.cuda) return nullptr;
  const std::uint64_t tag = std::uint64_t{process.generation} << arch::kAddressBits;
  std::uint64_t seen = current.load(std::memory_order_acquire);
  while ((seen ^ tag) >> arch::kAddressBits != 0) {
    auto* made = process.arena->make<Holdings>();
    if (made == nullptr ||
        current.compare_exchange_strong(seen, tag | reinterpret_cast<std::uintptr_t>(made))) {
      return made;
    }
  }
  return reinterpret_cast<Holdings*>(seen ^ tag);
}

Holding* Holdings::note(const NewBlock& block) {
  // The same id again means that its end went unseen. A handle may still have mappings to end it.
  Holding* stale = table.hide(block.kind, block.id);
  if (stale != nullptr && block.kind != Kind::kHandle) discard(*stale);

  Holding* entry = table.claim(*process.arena, block.id);
  if (entry == nullptr) return nullptr;
  entry->site.set(ledger::kNoSite);
  entry->bytes.set(block.bytes);
  entry->owner.set(block.owner);
  entry->references.set(1);
  entry->space.set(block.space);
  entry->is_segment.set(block.is_segment);
  return entry;
}

void Holdings::add(record::Call call, const NewBlock& block) {
  Holding* entry = note(block);
  if (entry == nullptr) {
    record::record_lost_block(block.bytes);
    return;
  }
  device(block.space);
  // The tensor that a segment was made for is flagged instead.
  const bool may_flag = !block.is_segment;
  entry->site.set(record::record_unlisted_block(call, block.space, block.bytes, may_flag).site);
  move_reserved(*entry, 1);
  entry->become(block.kind);
}

void Holdings::discard(Holding& entry) {
  MEMWATCH_ASSERT(entry.kind() == Kind::kHidden);
  record::record_free(entry.space.get(), {entry.site.get(), entry.bytes.get()});
  move_reserved(entry, -1);
  entry.become(Kind::kVacant);
}

void Holdings::discard_owned_by(Owner owner) {
  const auto is_owned = [&](const Holding& entry) { return entry.owner.get() == owner; };
  table.for_each([&](Holding& entry) {
    const Kind kind = entry.kind();
    if (kind > Kind::kHidden && entry.hide_if(kind, is_owned)) discard(entry);
  });
}

void Holdings::move_reserved(const Holding& segment, std::int64_t sign) {
  if (!segment.is_segment.get() || segment.site.get() == ledger::kNoSite) return;
  ledger::DeviceRecord* record = device(segment.space.get());
  if (record == nullptr) return;
  ledger::CacheCounts& cache = record->cache;
  const std::uint64_t change = segment.bytes.get() * sign;
  cache.peak_reserved_bytes.raise_to(cache.reserved_bytes.add(change));
  if (segment.bytes.get() <= kSmallSegment) cache.small_reserved_bytes.add(change);
}

ledger::DeviceRecord* Holdings::device(Space space) {
  if (space < Space::kFirstDevice) return nullptr;
  std::atomic<ledger::DeviceRecord*>& slot = devices_[device_of(space)];
  // Pairs with the exchange below, so a record is never seen before its device is identified.
  ledger::DeviceRecord* known = slot.load(std::memory_order_acquire);
  if (known != nullptr) return known;

  const record::Lease state(record::Lease::Use::kAllocate);
  auto* record = state
                     ? state->records.append<ledger::DeviceRecord>(inherited.writer, Need::kUrgent)
                     : nullptr;
  if (record == nullptr) return nullptr;
  record->space = device_space(device_of(space));
  driver::identify(*record);
  publish(*record);
  return slot.compare_exchange_strong(known, record) ? record : known;
}

}  // namespace memwatch::hooks::cuda
