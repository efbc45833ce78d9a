#include "record/mappings.h"

#include <algorithm>

#include "record/process.h"

namespace memwatch::record {
namespace {

// Adds up neighbouring pieces of one mapping, and counts them as freed together.
class Releaser {
 public:
  Releaser() = default;
  Releaser(const Releaser&) = delete;
  Releaser& operator=(const Releaser&) = delete;
  ~Releaser() { flush(); }

  void add(ExtentId id, std::uintptr_t start, std::uintptr_t end) {
    if (id != id_) flush();
    id_ = id;
    // The last page may be requested only in part.
    const ledger::Extent& extent = process.extents.get(id);
    bytes_ += std::min(end, extent.address.get() + extent.bytes.get()) - start;
  }

 private:
  void flush() {
    if (bytes_ == 0) return;
    ledger::Extent& extent = process.extents.get(id_);
    const Block whole{extent.site.get() % ledger::kSiteLimit, extent.bytes.get()};
    const bool is_last = extent.live_bytes.fetch_sub(bytes_) == bytes_;
    if (is_last) process.extents.remove(id_);

    const Lease state(Lease::Use::kFree);
    ledger::Counters* counters =
        state ? state->tally.counters_for(process.context, Space::kMapped, whole.site, whole.bytes)
              : nullptr;
    if (counters == nullptr) {
      process.context.header->lost_blocks.add(1);
    } else {
      state->tally.count_release(process.context, *counters, Space::kMapped, bytes_,
                                 is_large(whole.bytes));
      if (is_last) counters->frees.add_as_owner(1);
    }
    bytes_ = 0;
  }

  ExtentId id_ = kNoExtent;
  std::uint64_t bytes_ = 0;
};

void update(const void* address, std::size_t bytes, ExtentId extent, RangeTable::Serial began) {
  if (process.epoch.load() == 0) return;
  const auto start = reinterpret_cast<std::uintptr_t>(address);
  const std::uintptr_t end =
      (start + bytes + arch::kPageSize - 1) / arch::kPageSize * arch::kPageSize;
  Releaser releaser;
  process.mappings.apply(
      *process.arena, {start, end, extent, began},
      [&](ExtentId id, std::uintptr_t from, std::uintptr_t to) { releaser.add(id, from, to); });
}

}  // namespace

MappingChange::MappingChange() : began_(process.mappings.now()) {}

bool MappingChange::is_tracked(const void* address) {
  return process.mappings.find(reinterpret_cast<std::uintptr_t>(address)) != kNoExtent;
}

void MappingChange::mapped(Call call, const void* address, std::size_t bytes) {
  // The kernel has just given these pages to this thread, so whatever the table has there is gone.
  // The old mapping is ended before the new one is counted, so that the peak never holds both.
  update(address, bytes, kNoExtent, process.mappings.now());
  const Block block = record_unlisted_block(call, Space::kMapped, bytes);
  if (!block) return;
  const ExtentId extent =
      process.extents.add(reinterpret_cast<std::uintptr_t>(address), bytes, block.site);
  if (extent != kNoExtent) {
    update(address, bytes, extent, process.mappings.now());
    return;
  }
  record_free(Space::kMapped, block);
  process.context.header->lost_blocks.add(1);
  process.context.header->lost_bytes.add(bytes);
}

void MappingChange::unmapped(const void* address, std::size_t bytes) const {
  update(address, bytes, kNoExtent, began_);
}

}  // namespace memwatch::record
