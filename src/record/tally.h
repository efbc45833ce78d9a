// One thread's counts. The hot path writes only memory that this thread owns.
#pragma once

#include <array>
#include <cstdint>

#include "base/arena.h"
#include "base/assertion.h"
#include "ledger/layout.h"
#include "ledger/writer.h"

namespace memwatch::record {

// What a process's threads and tables need in order to write to its ledger.
struct LedgerContext {
  ledger::Writer* writer;
  Arena* arena;
  ledger::Header* header;
  ledger::RunGauges* run_gauges;  // Null outside a run.
  ledger::Allowance* allowance;   // Likewise.
  // A smaller heap block is recorded only as a sample, which stands for this many bytes. It changes
  // at most once, from 0, and a thread that has yet to see that records exactly.
  ledger::Relaxed<std::uint64_t> sample_bytes;
  ledger::Relaxed<std::int32_t> thread_count;

  [[nodiscard]] bool lacks_sites() const {
    return allowance != nullptr && allowance->lacks_sites();
  }
  [[nodiscard]] bool samples(Space space, std::uint64_t bytes) const {
    return bytes < sample_bytes.get() && space == Space::kHeap;
  }
};

// Added to the site of a block that is a sample, wherever the block is kept or counted.
inline constexpr ledger::SiteId kSampleBit = 2 * ledger::kSiteLimit;
constexpr bool is_sample(ledger::SiteId site) { return site >= kSampleBit; }

// A thread's small heap blocks reach the gauge in batches of kBatchBytes; all others do at once.
// With one thread the peak is exact, since that thread adds in its own batch. With more, it misses
// the other threads' batches and rises in steps, which keeps it within kPeakErrorPerThread.
class Tally {
 public:
  static constexpr std::int64_t kBatchBytes = 32 * kKiB;
  static constexpr std::int64_t kPeakStep = 4 * kKiB;
  static constexpr std::int64_t kPeakErrorPerThread = kBatchBytes + kPeakStep;

  // Null when there is no memory for new counters.
  [[gnu::always_inline]] ledger::Counters* counters_for(LedgerContext& context, Space space,
                                                        ledger::SiteId site, std::uint64_t bytes) {
    ledger::Counters* counters = find_counters(key_of(site, bytes));
    return counters != nullptr ? counters : add_counters(context, space, site, bytes);
  }

  [[gnu::always_inline]] void count_allocation(LedgerContext& context, ledger::Counters& counters,
                                               Space space, std::uint64_t bytes) {
    const Weight weight = weight_of(context, counters, bytes);
    add_allocation(counters, context.header->gauges[index_of(space)], weight, bytes);
    move_gauge(context, space, is_large(bytes), static_cast<std::int64_t>(weight.bytes));
  }

  [[gnu::always_inline]] void count_free(LedgerContext& context, ledger::Counters& counters,
                                         Space space, std::uint64_t bytes) {
    const Weight weight = weight_of(context, counters, bytes);
    count_release(context, counters, space, weight.bytes, is_large(bytes));
    counters.frees.add_as_owner(weight.count);
  }

  // For a small heap block that is no sample. They call nothing, and so keep the hooks lean: when
  // more than this thread's own counts must change, they change nothing and return false. So they
  // do for kNoSite, which has no counters.
  [[gnu::always_inline]] bool try_count_allocation(const ledger::Gauge& heap, ledger::SiteId site,
                                                   std::uint64_t bytes) {
    MEMWATCH_ASSERT(site < ledger::kSiteLimit && !is_large(bytes));
    ledger::Counters* counters = find_counters(site);
    const std::int64_t batch = batch_ + static_cast<std::int64_t>(bytes);
    if (counters == nullptr || batch > kBatchBytes) [[unlikely]] {
      return false;
    }
    batch_ = batch;
    add_allocation(*counters, heap, {bytes, 1}, bytes);
    return true;
  }

  [[gnu::always_inline]] bool try_count_free(const ledger::Gauge& heap, ledger::SiteId site,
                                             std::uint64_t bytes) {
    MEMWATCH_ASSERT(site < ledger::kSiteLimit && !is_large(bytes));
    ledger::Counters* counters = find_counters(site);
    const std::int64_t batch = batch_ - static_cast<std::int64_t>(bytes);
    if (counters == nullptr || batch < -kBatchBytes ||
        level_of(heap, Space::kHeap).exceeds_peak(heap)) [[unlikely]] {
      return false;
    }
    batch_ = batch;
    add_freed_bytes(*counters, heap, bytes);
    counters->frees.add_as_owner(1);
    return true;
  }

  // Bytes that go without ending a block, as in a partial unmap. `large` is the block's class.
  [[gnu::always_inline]] void count_release(LedgerContext& context, ledger::Counters& counters,
                                            Space space, std::uint64_t bytes, bool large) {
    // Live bytes are highest just before a free, so only frees look for a new peak.
    ledger::Gauge& gauge = context.header->gauges[index_of(space)];
    if (const Level level = level_of(gauge, space); level.exceeds_peak(gauge)) {
      raise_peaks(context, gauge, level, is_batched(space, large));
    }
    move_gauge(context, space, large, -static_cast<std::int64_t>(bytes));
    add_freed_bytes(counters, gauge, bytes);
  }

  // Takes back the count of a small heap block that is still live, and is no sample.
  void uncount_allocation(LedgerContext& context, ledger::Counters& counters, std::uint64_t bytes) {
    count_release(context, counters, Space::kHeap, bytes, false);
    counters.freed_bytes.add_as_owner(0 - bytes);
    counters.allocated_bytes.add_as_owner(0 - bytes);
    counters.allocations.add_as_owner(0 - std::uint64_t{1});
  }

  void flush(LedgerContext& context);

  // The heap bytes that the gauges do not have yet.
  [[nodiscard]] std::int64_t batch() const { return batch_; }

 private:
  static constexpr std::size_t kLeafSlots = 512;
  using Leaf = std::array<ledger::Counters*, kLeafSlots>;

  struct Weight {
    std::uint64_t bytes;
    std::uint64_t count;
  };

  // A gauge as this thread knows it.
  struct Level {
    std::int64_t small;
    std::int64_t all;

    [[nodiscard, gnu::always_inline]] bool exceeds_peak(const ledger::Gauge& gauge) const {
      return ((gauge.small_peak.get() - small) | (gauge.phase_peak.get() - all)) < 0;
    }
  };

  [[nodiscard, gnu::always_inline]] Level level_of(const ledger::Gauge& gauge, Space space) const {
    const std::int64_t small = gauge.small_live.get() + (space == Space::kHeap ? batch_ : 0);
    return {small, small + gauge.large_live.get()};
  }

  // A block is sampled with a chance of its size over sample_bytes, so it counts for the inverse.
  static Weight weight_of(const LedgerContext& context, const ledger::Counters& counters,
                          std::uint64_t bytes) {
    if (!counters.sampled) return {bytes, 1};
    const std::uint64_t interval = context.sample_bytes.get();
    return {interval, (interval * ledger::Counters::kCountUnits + bytes / 2) / bytes};
  }

  // Counters for large blocks and for samples are rare, so they come after all the others.
  static constexpr std::size_t kKeyLimit = std::size_t{4} * ledger::kSiteLimit;
  static std::size_t key_of(ledger::SiteId site, std::uint64_t bytes) {
    MEMWATCH_ASSERT(site % kSampleBit < ledger::kSiteLimit);
    return site + (is_large(bytes) ? ledger::kSiteLimit : 0);
  }

  [[nodiscard, gnu::always_inline]] ledger::Counters* find_counters(std::size_t key) const {
    const Leaf* leaf = leaves_[key / kLeafSlots];
    return leaf == nullptr ? nullptr : (*leaf)[key % kLeafSlots];
  }

  [[gnu::always_inline]] static void add_allocation(ledger::Counters& counters,
                                                    const ledger::Gauge& gauge, Weight weight,
                                                    std::uint64_t bytes) {
    save_peak_figure(counters, gauge);
    counters.allocated_bytes.add_as_owner(weight.bytes);
    counters.allocations.add_as_owner(weight.count);
    if (bytes > counters.largest_bytes.get()) [[unlikely]] {
      counters.largest_bytes.set(bytes);
    }
  }

  [[gnu::always_inline]] static void add_freed_bytes(ledger::Counters& counters,
                                                     const ledger::Gauge& gauge,
                                                     std::uint64_t bytes) {
    save_peak_figure(counters, gauge);
    counters.freed_bytes.add_as_owner(bytes);
  }

  static bool is_batched(Space space, bool large) { return space == Space::kHeap && !large; }

  [[gnu::always_inline]] static void save_peak_figure(ledger::Counters& counters,
                                                      const ledger::Gauge& gauge) {
    const std::int64_t peak = gauge.peak.get();
    if (counters.stamp.get() == peak) [[likely]] {
      return;
    }
    counters.live_at_stamp.set(counters.live());
    counters.stamp.set(peak);
  }

  [[gnu::always_inline]] void move_gauge(LedgerContext& context, Space space, bool large,
                                         std::int64_t change) {
    if (!is_batched(space, large)) {
      move_shared_gauges(context, space, large, change);
      return;
    }
    MEMWATCH_ASSERT(batch_ >= -kBatchBytes && batch_ <= kBatchBytes);
    batch_ += change;
    if (batch_ > kBatchBytes || batch_ < -kBatchBytes) [[unlikely]] {
      flush(context);
    }
  }

  ledger::Counters* add_counters(LedgerContext& context, Space space, ledger::SiteId site,
                                 std::uint64_t bytes);
  static void raise_peaks(const LedgerContext& context, ledger::Gauge& gauge, Level level,
                          bool may_skip);
  static void move_shared_gauges(LedgerContext& context, Space space, bool large,
                                 std::int64_t change);

  std::int64_t batch_ = 0;
  ledger::Appender appender_;
  std::array<Leaf*, kKeyLimit / kLeafSlots> leaves_{};
};

}  // namespace memwatch::record
