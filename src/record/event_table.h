// Failures and reported large allocations, one record for each kind at each site.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <string_view>

#include "ledger/event_record.h"
#include "ledger/layout.h"
#include "record/tally.h"

namespace memwatch::record {

// Lock-free chains. A thread that loses the race to add a key leaves a record with a count of zero.
class EventTable {
 public:
  class Entry {
   public:
    [[nodiscard]] ledger::EventRecord& record() const { return *record_; }

    // Whether this occurrence could be diagnosed differently from the last one that was: the
    // first, a much bigger request or heap, or a second later. True for one caller at a time.
    bool claim_snapshot(std::uint64_t bytes, std::int64_t live, std::chrono::nanoseconds now);

   private:
    friend EventTable;
    ledger::EventRecord* record_;
    Entry* next_;
    std::atomic<std::int64_t> snapshot_time_;
    ledger::Relaxed<std::uint64_t> snapshot_bytes_;
    ledger::Relaxed<std::int64_t> snapshot_live_;
  };

  // Counts one occurrence. Null when there is no memory for a new record.
  Entry* count(LedgerContext& context, ledger::Appender& records, const ledger::EventKey& key,
               const ledger::Error& error, const ledger::Request& request);

 private:
  Entry* find_or_add(LedgerContext& context, ledger::Appender& records, const ledger::EventKey& key,
                     const ledger::Error& error);

  std::array<std::atomic<Entry*>, 256> chains_;
};

// Follows one thread after its failures, to note where it then succeeds.
class RetryWatch {
 public:
  [[nodiscard]] bool is_active() const { return successes_left_ != 0; }
  void note_failure(ledger::EventRecord& event, std::uint64_t bytes);
  // Whether a success of this size could be a retry from another stack than the failure's.
  [[nodiscard]] bool resembles_failure(Space space, std::uint64_t bytes) const;
  void note_success(Space space, ledger::SiteId site, std::uint64_t bytes);

 private:
  struct Pending {
    ledger::EventRecord* event;
    std::uint64_t bytes;
    std::uint64_t failures;
    std::array<std::uint64_t, ledger::EventRecord::kFollowers>
        followed;  // Of `failures`, by follower.
    bool open;

    [[nodiscard]] bool resembles(Space space, std::uint64_t success_bytes) const;
    void credit(ledger::SiteId site);
  };

  std::uint32_t successes_left_ = 0;  // Successes still to be looked at.
  std::uint32_t oldest_ = 0;
  std::array<Pending, 4> pending_{};
};

}  // namespace memwatch::record
