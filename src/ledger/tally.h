// One thread's counts. The hot path writes only memory that this thread owns.
#pragma once

#include <array>
#include <cstdint>

#include "ledger/arena.h"
#include "ledger/layout.h"
#include "ledger/writer.h"

namespace memwatch::ledger {

// What the tallies of one process share.
struct Books {
  Writer* writer;
  Arena* arena;
  Header* header;
  Gauges* run_gauges;  // Null outside a run.
  Relaxed<std::int32_t> thread_count;
};

// A thread's small heap blocks reach the gauge in batches of kBatchBytes; all others do at once.
// With one thread the peak is exact, since that thread adds in its own batch. With more, it misses
// the other threads' batches and rises in steps, which keeps it within kPeakErrorPerThread.
class Tally {
 public:
  static constexpr std::int64_t kBatchBytes = 32 * kKiB;
  static constexpr std::int64_t kPeakStep = 4 * kKiB;
  static constexpr std::int64_t kPeakErrorPerThread = kBatchBytes + kPeakStep;

  // Null when there is no memory for a new row.
  [[gnu::always_inline]] Row* row_for(Books& books, Space space, SiteId site, std::uint64_t bytes) {
    const std::size_t key = key_of(site, bytes);
    const RowPage* page = pages_[key / kRowsPerPage];
    Row* row = page == nullptr ? nullptr : (*page)[key % kRowsPerPage];
    return row != nullptr ? row : add_row(books, space, site, bytes);
  }

  [[gnu::always_inline]] void count_allocation(Books& books, Row& row, Space space,
                                               std::uint64_t bytes) {
    save_peak_figure(row, books.header->gauges[index_of(space)]);
    row.allocated_bytes.add_as_owner(bytes);
    row.allocations.add_as_owner(1);
    if (bytes > row.largest_bytes.get()) row.largest_bytes.set(bytes);
    move_gauge(books, space, is_large(bytes), static_cast<std::int64_t>(bytes));
  }

  [[gnu::always_inline]] void count_free(Books& books, Row& row, Space space, std::uint64_t bytes) {
    count_release(books, row, space, bytes, is_large(bytes));
    row.frees.add_as_owner(1);
  }

  // Bytes that go without ending a block, as in a partial unmap. `large` is the row's.
  [[gnu::always_inline]] void count_release(Books& books, Row& row, Space space,
                                            std::uint64_t bytes, bool large) {
    // Live bytes are highest just before a free, so only frees look for a new peak.
    Gauge& gauge = books.header->gauges[index_of(space)];
    const std::int64_t small = gauge.small_live.get() + (space == Space::kHeap ? batch_ : 0);
    const std::int64_t all = small + gauge.large_live.get();
    if (all > gauge.phase_peak.get() || small > gauge.small_peak.get()) [[unlikely]] {
      raise_peaks(books, gauge, small, all, is_batched(space, large));
    }
    move_gauge(books, space, large, -static_cast<std::int64_t>(bytes));
    save_peak_figure(row, gauge);
    row.freed_bytes.add_as_owner(bytes);
  }

  void flush(Books& books);

 private:
  static constexpr std::size_t kRowsPerPage = kPageSize / sizeof(void*);
  using RowPage = std::array<Row*, kRowsPerPage>;

  // Rows for large blocks are rare, so they come after all the small ones.
  static std::size_t key_of(SiteId site, std::uint64_t bytes) {
    return is_large(bytes) ? kSiteLimit + site : site;
  }

  static bool is_batched(Space space, bool large) { return space == Space::kHeap && !large; }

  [[gnu::always_inline]] static void save_peak_figure(Row& row, const Gauge& gauge) {
    const std::int64_t peak = gauge.peak.get();
    if (row.stamp.get() == peak) return;
    row.live_at_stamp.set(row.live());
    row.stamp.set(peak);
  }

  [[gnu::always_inline]] void move_gauge(Books& books, Space space, bool large,
                                         std::int64_t change) {
    if (!is_batched(space, large)) {
      move_shared_gauges(books, space, large, change);
      return;
    }
    batch_ += change;
    if (batch_ > kBatchBytes || batch_ < -kBatchBytes) [[unlikely]] {
      flush(books);
    }
  }

  Row* add_row(Books& books, Space space, SiteId site, std::uint64_t bytes);
  static void raise_peaks(const Books& books, Gauge& gauge, std::int64_t small, std::int64_t all,
                          bool may_skip);
  static void move_shared_gauges(Books& books, Space space, bool large, std::int64_t change);

  std::int64_t batch_ = 0;
  Appender rows_;
  std::array<RowPage*, std::size_t{2} * kSiteLimit / kRowsPerPage> pages_{};
};

}  // namespace memwatch::ledger
