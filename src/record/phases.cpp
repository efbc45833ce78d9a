#include "record/phases.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include "base/hash.h"
#include "ledger/phase_record.h"
#include "record/process.h"

namespace memwatch::record {
namespace {

using ledger::OpenPhaseRecord;
using ledger::PhaseName;
using ledger::PhaseRecord;
using ledger::PhaseTotal;

constexpr std::size_t kMostPhases = 4096;

// A long name keeps its end, where the names of tests differ.
PhaseName name_from(std::string_view text) {
  PhaseName name{};
  for (const char character : text) name.digest = hash_step(name.digest, character);
  TextWriter out(name.text);
  if (text.size() >= name.text.size()) {
    constexpr std::string_view kGap = "...";
    text.remove_prefix(text.size() - (name.text.size() - 1 - kGap.size()));
    while (!text.empty() && (text[0] & 0xC0) == 0x80) text.remove_prefix(1);
    out << kGap;
  }
  out << text;
  return name;
}

// The most of one figure in any space.
std::int64_t highest(const PhaseTotal& phase, std::int64_t PhaseTotal::Column::* figure) {
  return std::ranges::max(phase.columns, {}, figure).*figure;
}

// Zeroed memory is an empty table.
class PhaseTable {
 public:
  bool mark(std::string_view name) {
    if (open_ == nullptr) {
      open_ = appender_.append<OpenPhaseRecord>(inherited.writer, Need::kOrdinary);
      if (open_ == nullptr) return false;
      ledger::publish(*open_);
    }
    ledger::Gauges& gauges = process.context.header->gauges;
    close_phase(gauges);
    ++open_->ordinal;
    open_->name = name_from(name);
    for (std::size_t space = 0; space < kSpaceCount; ++space) {
      gauges[space].phase_peak.set(0);
      open_->live_at_start[space] = gauges[space].live();
    }
    return true;
  }

 private:
  void close_phase(const ledger::Gauges& gauges) {
    const auto add_to = [&](PhaseTotal& phase) {
      phase.add(*open_, gauges, [&](auto space) { return gauges[index_of(space)].live(); });
    };
    const std::span digests(digests_.data(), used_);
    std::size_t slot = std::ranges::find(digests, open_->name.digest) - digests.begin();
    if (slot == used_) {
      PhaseTotal stretch{};
      add_to(stretch);
      slot = make_room(stretch);
      if (slot == kMostPhases) {
        ++open_->unlisted;
        return;
      }
      open_->unlisted += records_[slot]->total.count;
      records_[slot]->total = PhaseTotal::named_as(*open_);
      digests_[slot] = open_->name.digest;
    }
    PhaseTotal& phase = records_[slot]->total;
    add_to(phase);
    ledger::publish(*records_[slot]);
    rises_[slot] = highest(phase, &PhaseTotal::Column::rise);
    if (is_fullest(phase)) fullest_ = slot;
  }

  [[nodiscard]] bool is_fullest(const PhaseTotal& phase) const {
    constexpr auto kPeak = &PhaseTotal::Column::peak;
    return highest(phase, kPeak) > highest(records_[fullest_]->total, kPeak);
  }

  // A new slot, or that of the phase that rose least; kMostPhases if the stretch rose less still.
  // The phase with the highest peak always has a slot.
  std::size_t make_room(const PhaseTotal& stretch) {
    if (used_ < kMostPhases) {
      records_[used_] = appender_.append<PhaseRecord>(inherited.writer, Need::kOrdinary);
      return records_[used_] == nullptr ? kMostPhases : used_++;
    }
    const std::int64_t rise = highest(stretch, &PhaseTotal::Column::rise);
    const bool must_stay = is_fullest(stretch);
    if (rise <= least_rise_ && !must_stay) return kMostPhases;
    std::size_t least = fullest_ == 0 ? 1 : 0;
    for (std::size_t slot = 0; slot < kMostPhases; ++slot) {
      if (rises_[slot] < rises_[least] && slot != fullest_) least = slot;
    }
    least_rise_ = std::min(rises_[least], rise);
    return rise > rises_[least] || must_stay ? least : kMostPhases;
  }

  ledger::Appender appender_;
  OpenPhaseRecord* open_;
  std::size_t used_;
  std::size_t fullest_;
  std::int64_t least_rise_;  // Spares most light phases the search for a lighter one.
  // Copies of what searches compare, kept apart from the records so that they read little memory.
  std::array<std::uint64_t, kMostPhases> digests_;
  std::array<std::int64_t, kMostPhases> rises_;
  std::array<PhaseRecord*, kMostPhases> records_;
};

// The generation of the process that holds the lock. A forked child has a new one, so it is not
// held up by a thread that stayed in its parent. The acquire exchange pairs with the last holder's
// release store, so no thread sees the table or its records in the middle of a mark.
constinit std::atomic<std::uint32_t> lock_holder{0};
constinit PhaseTable* table = nullptr;
constinit std::uint32_t table_generation = 0;

}  // namespace

bool mark_phase(std::string_view name) {
  flush_own_batch();
  const std::uint32_t generation = process.generation;
  while (lock_holder.exchange(generation, std::memory_order_acquire) == generation)
    sys::wait_while_equal(lock_holder, generation, std::chrono::microseconds(50));
  if (table == nullptr || table_generation != generation) {
    table = process.arena->make<PhaseTable>();
    table_generation = generation;
  }
  const bool marked = table != nullptr && table->mark(name);
  lock_holder.store(0, std::memory_order_release);
  return marked;
}

}  // namespace memwatch::record
