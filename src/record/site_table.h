// Stack -> site. Lock-free, and bounded however many distinct stacks a program has.
#pragma once

#include <cstdint>

#include "base/word_map.h"
#include "ledger/layout.h"
#include "record/tally.h"

namespace memwatch::record {

std::uint64_t hash_of(ledger::Stack stack);

// A stack is known by a 64-bit hash, so that finding it reads no frames. Two threads that add one
// stack at once may both write a record; the loser's gets no counters, so readers pass over it.
class SiteTable {
 public:
  // So many stacks get a site on sight. Later ones must be admitted from the long tail.
  static constexpr ledger::SiteId kFreeSites = 20'000;

  struct Key {
    // `python_hash` is that of the Python frames, or 0.
    Key(Space in_space, std::uint64_t native_hash, std::uint64_t python_hash = 0)
        : space(in_space), hash(mix(native_hash + index_of(in_space), python_hash) | 1) {}
    Space space;
    std::uint64_t hash;
  };

  [[nodiscard]] ledger::SiteId find(Key key) const {
    return static_cast<ledger::SiteId>(sites_.find(key.hash));
  }

  // kNoSite when the table or the memory has run out.
  ledger::SiteId add(LedgerContext& context, ledger::Appender& records, Key key,
                     ledger::Stack stack, Need need);

  [[nodiscard]] bool admits_on_sight(const LedgerContext& context) const {
    return added_.get() < kFreeSites && !is_rationed(context);
  }

  // The mean distance, in long-tail bytes, between admissions. It doubles as the table fills, so
  // there is always room for a stack that takes a noticeable share of the bytes.
  [[nodiscard]] std::uint64_t admission_interval() const;

 private:
  // Whether the run's allowance has no room for sites, beyond the few that any process gets. Once
  // that has put a stack in the long tail it stays so, since every later site may have lost blocks
  // there.
  [[nodiscard]] bool is_rationed(const LedgerContext& context) const;

  WordMap sites_;
  ledger::Relaxed<ledger::SiteId> added_;
  ledger::Relaxed<ledger::SiteId> added_while_short_;
};

// Picks long-tail allocations by bytes, so that a stack's chance follows its weight. One per
// thread.
class TailSampler {
 public:
  bool picks(std::uint64_t bytes, const SiteTable& sites) {
    if (bytes < countdown_) {
      countdown_ -= bytes;
      return is_large(bytes);
    }
    restart(sites.admission_interval());
    return true;
  }

 private:
  void restart(std::uint64_t interval);

  std::uint64_t countdown_ = 0;
  std::uint64_t random_ = 0;
};

}  // namespace memwatch::record
