#include "record/tally.h"

#include "base/assertion.h"

namespace memwatch::record {

using namespace ledger;

void Tally::flush(LedgerContext& context) {
  if (batch_ == 0) return;
  move_shared_gauges(context, Space::kHeap, false, batch_);
  batch_ = 0;
}

Counters* Tally::add_counters(LedgerContext& context, Space space, SiteId site,
                              std::uint64_t bytes) {
  const std::size_t key = key_of(site, bytes);
  Leaf*& leaf = leaves_[key / kLeafSlots];
  if (leaf == nullptr) leaf = context.arena->make<Leaf>();
  Counters* counters =
      leaf == nullptr ? nullptr : appender_.append<Counters>(*context.writer, Need::kOrdinary);
  if (counters == nullptr) return nullptr;
  counters->site = site % kSampleBit;
  counters->space = index_of(space);
  counters->large = is_large(bytes) ? 1 : 0;
  counters->sampled = is_sample(site) ? 1 : 0;
  publish(*counters);
  MEMWATCH_ASSERT((*leaf)[key % kLeafSlots] == nullptr);
  (*leaf)[key % kLeafSlots] = counters;
  return counters;
}

void Tally::raise_peaks(const LedgerContext& context, Gauge& gauge, Level level, bool may_skip) {
  const auto [small, all] = level;
  // Threads that grow together would otherwise fight over the gauge at every free.
  const std::int64_t step = may_skip && context.thread_count.get() > 1 ? kPeakStep : 0;
  if (all > gauge.phase_peak.get() + step) {
    gauge.peak.raise_to(all);
    gauge.phase_peak.raise_to(all);
  }
  if (small > gauge.small_peak.get() + step) gauge.small_peak.raise_to(small);
}

void Tally::move_shared_gauges(LedgerContext& context, Space space, bool large,
                               std::int64_t change) {
  const auto move = [&](BasicGauge& gauge) {
    if (large) {
      gauge.large_peak.raise_to(gauge.large_live.add(change));
    } else {
      gauge.small_live.add(change);
    }
  };
  move(context.header->gauges[index_of(space)]);

  // Relaxed: no order could make this test and the update one step, so a thread that allocates
  // while its process leaves may put the run's figure out by that much.
  if (context.run_gauges == nullptr || context.header->left_run.load(std::memory_order_relaxed))
    return;
  RunGauge& run = (*context.run_gauges)[index_of(space)];
  move(run);
  run.small_peak.raise_to(run.small_live.get());
  run.peak.raise_to(run.live());
}

}  // namespace memwatch::record
