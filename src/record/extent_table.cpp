#include "record/extent_table.h"

#include "base/assertion.h"

namespace memwatch::record {
namespace {

using ledger::Extent;

constexpr ExtentId kPerPage = ledger::kPageSize / sizeof(Extent);
constexpr std::uint64_t kIdRange = std::uint64_t{1} << kExtentBits;

// The other bits count changes, so an id that left and came back does not fool take.
std::uint64_t successor(std::uint64_t head, ExtentId id) {
  return (head / kIdRange + 1) * kIdRange + id;
}

}  // namespace

ExtentId ExtentTable::add(std::uintptr_t address, std::uint64_t bytes, ledger::SiteId site) {
  const ExtentId id = take();
  if (id == kNoExtent) return kNoExtent;
  Extent& extent = get(id);
  extent.site.set(site);
  extent.address.set(address);
  extent.bytes.set(bytes);
  // Pairs with the watcher's acquire load, so a live extent never shows its last user's address.
  extent.live_bytes.store(bytes, std::memory_order_release);
  return id;
}

void ExtentTable::remove(ExtentId id) {
  // Relaxed: a reader that sees 0 reads no more, and push orders this before the next user.
  get(id).live_bytes.store(0, std::memory_order_relaxed);
  push(id);
}

void ExtentTable::push(ExtentId id) {
  MEMWATCH_ASSERT(id >= kPerPage && id < end_.get());
  std::uint64_t head = unused_.load();
  do {
    get(id).next_unused.set(head % kIdRange);
  } while (!unused_.compare_exchange_weak(head, successor(head, id)));
}

ExtentId ExtentTable::take() {
  std::uint64_t head = unused_.load();
  while (const auto id = static_cast<ExtentId>(head % kIdRange)) {
    const ExtentId next = get(id).next_unused.get();
    const bool is_sound = next >= kPerPage && next < end_.get();
    if (unused_.compare_exchange_weak(head, successor(head, is_sound ? next : kNoExtent)))
      return id;
  }

  const auto page = writer_ == nullptr ? std::nullopt : writer_->take_page(Need::kOrdinary);
  if (!page) return kNoExtent;
  const auto first = static_cast<ExtentId>(*page / sizeof(Extent));
  end_.raise_to(first + kPerPage);
  for (ExtentId id = first; id < first + kPerPage; ++id) {
    Extent& extent = get(id);
    extent.header.bytes = sizeof extent;
    extent.index = id;
    publish(extent);
    if (id != first) push(id);
  }
  return first;
}

}  // namespace memwatch::record
