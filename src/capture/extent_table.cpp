#include "capture/extent_table.h"

namespace memwatch::capture {

using ledger::Extent;

ExtentId ExtentTable::add(std::uintptr_t address, std::uint64_t bytes, ledger::SiteId site) {
  Extent* extent = take();
  if (extent == nullptr) return kNoExtent;
  extent->site.set(site);
  extent->address.set(address);
  extent->bytes.set(bytes);
  extent->live_bytes.store(bytes, std::memory_order_release);
  return extent->index;
}

void ExtentTable::remove(ExtentId id) {
  Extent& extent = get(id);
  extent.live_bytes.store(0, std::memory_order_relaxed);
  unused_.push(&extent);
}

Extent* ExtentTable::take() {
  if (Extent* reused = unused_.pop()) return reused;
  const auto page = writer_ == nullptr ? std::nullopt : writer_->take_page(ledger::Need::kOrdinary);
  if (!page) return nullptr;
  const auto first = static_cast<ExtentId>(*page / sizeof(Extent));
  for (ExtentId id = first; id < first + ledger::kPageSize / sizeof(Extent); ++id) {
    Extent& extent = get(id);
    extent.header.bytes = sizeof extent;
    extent.index = id;
    publish(extent);
    if (id != first) unused_.push(&extent);
  }
  return &get(first);
}

}  // namespace memwatch::capture
