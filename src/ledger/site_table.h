// Stack -> site. Lock-free, and bounded however many distinct stacks a program has.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "ledger/layout.h"
#include "ledger/tally.h"

namespace memwatch::ledger {

// A hash trie: it never rehashes, and costs memory only for the sites that it holds. Nodes are
// published by a release exchange and never change. Two threads that add one stack at once may
// both write a record; the loser's gets no rows, so readers pass over it.
class SiteTable {
 public:
  // So many stacks get a site on sight. Later ones must be admitted from the long tail.
  static constexpr SiteId kFreeSites = 20'000;

  struct Key {
    Key(Space in_space, Stack frames);
    Space space;
    Stack stack;
    std::uint64_t hash;
  };

  [[nodiscard]] SiteId find(const Key& key) const;

  // kNoSite when the table or the memory has run out.
  SiteId add(Books& books, Appender& records, const Key& key, Need need);

  [[nodiscard]] bool admits_on_sight() const { return added_.get() < kFreeSites; }

  // The mean distance, in long-tail bytes, between admissions. It doubles as the table fills, so
  // there is always room for a stack that takes a noticeable share of the bytes.
  [[nodiscard]] std::uint64_t admission_interval() const;

 private:
  struct Node {
    std::uint64_t hash;
    SiteId id;  // The record's could be anything, if the program has written over it.
    const SiteRecord* record;
    std::array<std::atomic<Node*>, 4> children;

    [[nodiscard]] bool matches(const Key& key) const;
  };

  static constexpr unsigned kRootBits = 11;

  // The link that holds the key's node, or the empty one where it belongs.
  [[nodiscard]] std::atomic<Node*>& link_for(const Key& key, Node*& found) const;

  Relaxed<SiteId> added_;
  mutable std::array<std::atomic<Node*>, std::size_t{1} << kRootBits> roots_;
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

}  // namespace memwatch::ledger
