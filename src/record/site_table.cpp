#include "record/site_table.h"

#include <algorithm>

#include "base/assertion.h"
#include "base/hash.h"

namespace memwatch::record {

using namespace ledger;

namespace {

constexpr std::uint64_t kFirstInterval = 64 * kKiB;
constexpr SiteId kSitesPerDoubling = 8192;
constexpr SiteId kUrgentSites = 16'384;
constexpr SiteId kUnrationedSites = 32;
constexpr SiteId kSitesPerDoublingWhileShort = 256;
// Beside its record: counters, and its part of the map, of a memo and of the watcher's snapshots.
constexpr std::int64_t kSiteOverhead = 512;

}  // namespace

// A sum of products, none of which waits for another. Each position has its own constants, so the
// order of the frames matters.
std::uint64_t hash_of(Stack stack) {
  std::uint64_t sum = stack.size();
  std::uint64_t position = 0;
  for (; stack.size() >= 2; stack = stack.subspan(2)) {
    position += kHashMultiplier;
    sum += mix(stack[0].bits() + position, stack[1].bits() ^ position);
  }
  return stack.empty() ? sum : sum + mix(stack[0].bits(), position);
}

SiteId SiteTable::add(LedgerContext& context, Appender& records, Key key, Stack stack, Need need) {
  const SiteId room = kSiteLimit - kFirstStackSite - (need == Need::kUrgent ? 0 : kUrgentSites);
  if (added_.get() >= room) {
    context.header->sites_are_full = 1;
    return kNoSite;
  }
  auto* record = records.append<SiteRecord>(*context.writer, need, stack.size_bytes());
  if (record == nullptr) return kNoSite;

  const SiteId ordinal = added_.add(1) - 1;
  const SiteId id = kFirstStackSite + ordinal;
  record->id = id < kSiteLimit ? id : kNoSite;
  record->space = key.space;
  record->late = ordinal >= kFreeSites || context.header->rationed_sites.get() != 0;
  record->depth = stack.size();
  std::ranges::copy(stack, tail_of<Frame>(*record));
  publish(*record);
  const std::int64_t cost = record->header.bytes + kSiteOverhead;
  context.header->site_bytes.add(cost);
  if (context.allowance != nullptr) {
    context.allowance->site_bytes.add(-cost);
    if (context.allowance->lacks_sites() && ordinal >= kUnrationedSites) {
      doublings_while_short_.set(context.allowance->sites_added_while_short.add(1) /
                                 kSitesPerDoublingWhileShort);
    }
  }
  if (id >= kSiteLimit) return kNoSite;
  const auto listed = static_cast<SiteId>(sites_.insert(key.hash, id));
  MEMWATCH_ASSERT(listed == kNoSite || (listed >= kFirstStackSite && listed < kSiteLimit));
  // A failure needs its stack even if the next one will not find it.
  return listed == kNoSite && need == Need::kUrgent ? id : listed;
}

std::uint64_t SiteTable::admission_interval() const {
  const SiteId admitted = std::max(added_.get(), kFreeSites) - kFreeSites;
  const SiteId doublings = admitted / kSitesPerDoubling + doublings_while_short_.get();
  return kFirstInterval << std::min<SiteId>(doublings, 32);
}

bool SiteTable::is_rationed(const LedgerContext& context) const {
  if (context.lacks_sites() && added_.get() >= kUnrationedSites)
    context.header->rationed_sites.set(1);
  return context.header->rationed_sites.get() != 0;
}

void TailSampler::restart(std::uint64_t interval) {
  // A fixed distance could fall in step with a loop and never land on its leak.
  random_ = hash_step(random_ + 1, interval);
  countdown_ = interval / 2 + (random_ >> 16) % interval;
}

}  // namespace memwatch::record
