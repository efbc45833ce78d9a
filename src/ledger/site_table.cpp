#include "ledger/site_table.h"

#include <algorithm>

#include "base/hash.h"

namespace memwatch::ledger {
namespace {

constexpr std::uint64_t kFirstInterval = 64 * kKiB;
constexpr SiteId kSitesPerDoubling = 8192;
constexpr SiteId kUrgentSites = 16'384;

}  // namespace

SiteTable::Key::Key(Space in_space, Stack frames)
    : space(in_space), stack(frames), hash(index_of(in_space)) {
  for (const Frame frame : stack) hash = hash_step(hash, frame.bits());
}

bool SiteTable::Node::matches(const Key& key) const {
  return hash == key.hash && record->space == key.space &&
         std::ranges::equal(key.stack, Stack(tail_of<const Frame>(*record), record->depth));
}

std::atomic<SiteTable::Node*>& SiteTable::link_for(const Key& key, Node*& found) const {
  std::atomic<Node*>* link = &roots_[key.hash >> (64 - kRootBits)];
  for (std::uint64_t path = key.hash << kRootBits;; path <<= 2) {
    found = link->load(std::memory_order_acquire);
    if (found == nullptr || found->matches(key)) return *link;
    link = &found->children[path >> 62];
  }
}

SiteId SiteTable::find(const Key& key) const {
  Node* found = nullptr;
  static_cast<void>(link_for(key, found));
  return found == nullptr ? kNoSite : found->id;
}

SiteId SiteTable::add(Books& books, Appender& records, const Key& key, Need need) {
  const SiteId room = kSiteLimit - kFirstStackSite - (need == Need::kUrgent ? 0 : kUrgentSites);
  if (added_.get() >= room) {
    books.header->sites_are_full = 1;
    return kNoSite;
  }
  auto* node = books.arena->make<Node>(need);
  if (node == nullptr) return kNoSite;
  auto* record = records.append<SiteRecord>(*books.writer, need, key.stack.size_bytes());
  if (record == nullptr) return kNoSite;

  const SiteId ordinal = added_.add(1) - 1;
  const SiteId id = kFirstStackSite + ordinal;
  record->id = id < kSiteLimit ? id : kNoSite;
  record->space = key.space;
  record->late = ordinal >= kFreeSites;
  record->depth = key.stack.size();
  std::ranges::copy(key.stack, tail_of<Frame>(*record));
  publish(*record);
  if (id >= kSiteLimit) return kNoSite;

  node->hash = key.hash;
  node->id = id;
  node->record = record;
  for (;;) {
    Node* found = nullptr;
    std::atomic<Node*>& link = link_for(key, found);
    if (found != nullptr) return found->id;
    if (link.compare_exchange_strong(found, node)) return id;
  }
}

std::uint64_t SiteTable::admission_interval() const {
  const SiteId admitted = std::max(added_.get(), kFreeSites) - kFreeSites;
  return kFirstInterval << (admitted / kSitesPerDoubling);
}

void TailSampler::restart(std::uint64_t interval) {
  // A fixed distance could fall in step with a loop and never land on its leak.
  random_ = hash_step(random_ + 1, interval);
  countdown_ = interval / 2 + (random_ >> 16) % interval;
}

}  // namespace memwatch::ledger
