#include "record/tally.h"

namespace memwatch::record {

using namespace ledger;

void Tally::flush(Books& books) {
  if (batch_ == 0) return;
  move_shared_gauges(books, Space::kHeap, false, batch_);
  batch_ = 0;
}

Counters* Tally::add_row(Books& books, Space space, SiteId site, std::uint64_t bytes) {
  const std::size_t key = key_of(books, space, site, bytes);
  RowPage*& page = pages_[key / kRowsPerPage];
  if (page == nullptr) page = books.arena->make<RowPage>();
  Counters* row =
      page == nullptr ? nullptr : rows_.append<Counters>(*books.writer, Need::kOrdinary);
  if (row == nullptr) return nullptr;
  row->site = site;
  row->space = index_of(space);
  row->large = is_large(bytes) ? 1 : 0;
  row->sampled = books.is_sample(space, bytes) ? 1 : 0;
  publish(*row);
  (*page)[key % kRowsPerPage] = row;
  return row;
}

void Tally::raise_peaks(const Books& books, Gauge& gauge, Level level, bool may_skip) {
  const auto [small, all] = level;
  // Threads that grow together would otherwise fight over the gauge at every free.
  const std::int64_t step = may_skip && books.thread_count.get() > 1 ? kPeakStep : 0;
  if (all > gauge.phase_peak.get() + step) gauge.raise_peak(all);
  if (small > gauge.small_peak.get() + step) gauge.small_peak.raise_to(small);
}

void Tally::move_shared_gauges(Books& books, Space space, bool large, std::int64_t change) {
  const auto move = [&](Gauge& gauge) {
    if (large) {
      gauge.large_peak.raise_to(gauge.large_live.add(change));
    } else {
      gauge.small_live.add(change);
    }
  };
  move(books.header->gauges[index_of(space)]);

  if (books.run_gauges == nullptr || books.header->left_run.load(std::memory_order_relaxed)) return;
  Gauge& run = (*books.run_gauges)[index_of(space)];
  move(run);
  run.small_peak.raise_to(run.small_live.get());
  run.raise_peak(run.live());
}

}  // namespace memwatch::record
