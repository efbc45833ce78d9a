// Reading a ledger that may still be changing, and that its process may have damaged.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "ledger/layout.h"

namespace memwatch::ledger {

// `room` is what is left of the page.
inline bool is_record_size(std::size_t bytes, std::size_t room) {
  return bytes != 0 && bytes % 8 == 0 && bytes <= room;
}

// Calls visit(record, tail) for each published Record. `tail` holds the bytes after its fixed
// part, and always lies within the page. page_at(index) gives a page's address.
template <class Record>
void for_each_record(std::uint32_t page_count, const auto& page_at, const auto& visit) {
  for (std::uint32_t index = 1; index < page_count; ++index) {
    const std::byte* page = page_at(index);
    for (std::size_t offset = 0; page != nullptr && offset < kPageSize;) {
      const auto& header = *reinterpret_cast<const RecordHeader*>(page + offset);
      const RecordKind kind = header.kind.load(std::memory_order_acquire);
      if (kind == RecordKind::kNone) break;
      const std::size_t bytes = header.bytes;
      if (!is_record_size(bytes, kPageSize - offset)) break;
      if (kind == Record::kKind && bytes >= sizeof(Record) && offset % alignof(Record) == 0) {
        visit(*reinterpret_cast<const Record*>(page + offset),
              std::span(page + offset + sizeof(Record), bytes - sizeof(Record)));
      }
      offset += bytes;
    }
  }
}

inline Stack stack_of(const SiteRecord& site, std::span<const std::byte> tail) {
  return {reinterpret_cast<const Frame*>(tail.data()),
          std::min<std::size_t>(site.depth, tail.size() / sizeof(Frame))};
}

// Up to the first NUL.
inline std::string_view text_of(std::span<const std::byte> tail) {
  const auto* text = reinterpret_cast<const char*>(tail.data());
  return {text, std::find(text, text + tail.size(), '\0')};
}

// The sum of some Counters records.
struct Figures {
  std::uint64_t allocated_bytes = 0;
  std::uint64_t freed_bytes = 0;
  std::uint64_t allocations = 0;
  std::uint64_t frees = 0;
  std::uint64_t largest_bytes = 0;
  std::uint64_t at_stamp = 0;  // Wraps below zero until every thread's counters are in.
  bool estimated = false;

  void add(const Counters& counters, const Gauge& gauge) {
    allocated_bytes += counters.allocated_bytes.get();
    freed_bytes += counters.freed_bytes.get();
    allocations += counters.blocks_in(counters.allocations.get());
    frees += counters.blocks_in(counters.frees.get());
    estimated |= counters.sampled != 0;
    largest_bytes = std::max(largest_bytes, counters.largest_bytes.get());
    at_stamp +=
        counters.stamp.get() == gauge.peak.get() ? counters.live_at_stamp.get() : counters.live();
  }

  Figures& operator+=(const Figures& other) {
    allocated_bytes += other.allocated_bytes;
    freed_bytes += other.freed_bytes;
    allocations += other.allocations;
    frees += other.frees;
    largest_bytes = std::max(largest_bytes, other.largest_bytes);
    at_stamp += other.at_stamp;
    estimated |= other.estimated;
    return *this;
  }

  // In a running process a free can be read without its allocation.
  [[nodiscard]] std::uint64_t live_bytes() const {
    return at_least_zero(allocated_bytes - freed_bytes);
  }
  [[nodiscard]] std::uint64_t live_blocks() const { return at_least_zero(allocations - frees); }

  // Peaks are noted just before a free, so the present may be a higher one.
  [[nodiscard]] std::uint64_t bytes_at_peak(bool peak_is_now) const {
    return peak_is_now ? live_bytes() : at_least_zero(at_stamp);
  }

  static std::uint64_t at_least_zero(std::uint64_t wrapped) {
    return static_cast<std::int64_t>(wrapped) < 0 ? 0 : wrapped;
  }
};

struct Usage {
  std::uint64_t live_bytes = 0;
  std::uint64_t peak_bytes = 0;
  std::uint64_t allocated_bytes = 0;
  std::uint64_t freed_bytes = 0;
  std::uint64_t allocations = 0;
  std::uint64_t frees = 0;
};

// Each of the three has a peak of its own, so the parts' peaks need not add up to the whole's.
struct SpaceUsage {
  Usage all;
  Usage large;
  Usage small;
};

// Sums the counters of one space.
class SpaceSum {
 public:
  void add(const Counters& counters, const Gauge& gauge) {
    (counters.large ? large_ : small_).add(counters, gauge);
  }

  [[nodiscard]] SpaceUsage usage(const Gauge& gauge) const {
    return {usage_of(all(), gauge.peak.get()), usage_of(large_, gauge.large_peak.get()),
            usage_of(small_, gauge.small_peak.get())};
  }

  [[nodiscard]] bool peak_is_now(const Gauge& gauge) const {
    return all().live_bytes() > Figures::at_least_zero(gauge.peak.get());
  }

 private:
  [[nodiscard]] Figures all() const { return Figures(large_) += small_; }

  static Usage usage_of(const Figures& sum, std::int64_t peak) {
    return {sum.live_bytes(),    std::max(Figures::at_least_zero(peak), sum.live_bytes()),
            sum.allocated_bytes, sum.freed_bytes,
            sum.allocations,     sum.frees};
  }

  Figures large_;
  Figures small_;
};

}  // namespace memwatch::ledger
