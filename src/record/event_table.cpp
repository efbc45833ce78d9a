#include "record/event_table.h"

#include <algorithm>

#include "base/assertion.h"

namespace memwatch::record {

using namespace ledger;

bool EventTable::Entry::claim_snapshot(std::uint64_t bytes, std::int64_t live,
                                       std::chrono::nanoseconds now) {
  // Relaxed: the exchange only picks one caller, and stale figures cost a snapshot at most.
  std::int64_t last = snapshot_time_.load(std::memory_order_relaxed);
  const bool stale = last == 0 || now - std::chrono::nanoseconds(last) >= std::chrono::seconds(1);
  const bool bigger = bytes / 2 >= snapshot_bytes_.get() + 1 ||
                      live - live / 8 > snapshot_live_.get() + Tally::kBatchBytes;
  if (!stale && !bigger) return false;
  if (!snapshot_time_.compare_exchange_strong(last, now.count(), std::memory_order_relaxed)) {
    return false;
  }
  snapshot_bytes_.raise_to(bytes);
  snapshot_live_.raise_to(live);
  return true;
}

EventTable::Entry* EventTable::count(LedgerContext& context, Appender& records, const EventKey& key,
                                     const Error& error, const Request& request) {
  Entry* entry = find_or_add(context, records, key, error);
  if (entry == nullptr) return nullptr;
  EventRecord& event = entry->record();
  event.size.set(request.size);
  event.element_count.set(request.count);
  event.alignment.set(request.alignment);
  event.order.raise_to(context.header->event_count.add(1));
  event.count.add(1);
  return entry;
}

EventTable::Entry* EventTable::find_or_add(LedgerContext& context, Appender& records,
                                           const EventKey& key, const Error& error) {
  std::atomic<Entry*>& chain = chains_[key.site % chains_.size()];
  // Pairs with the exchange below, so an entry is never seen without its record, key and link.
  Entry* head = chain.load(std::memory_order_acquire);
  Entry* added = nullptr;
  for (;;) {
    for (Entry* entry = head; entry != nullptr; entry = entry->next_) {
      if (entry->record_->key == key) return entry;
    }
    if (added == nullptr) {
      added = context.arena->make<Entry>(Need::kUrgent);
      if (added == nullptr) return nullptr;
      auto* event = records.append<EventRecord>(*context.writer, Need::kUrgent);
      if (event == nullptr) return nullptr;
      event->key = key;
      TextWriter(event->error_name) << error.name;
      TextWriter(event->error_text) << error.text;
      publish(*event);
      added->record_ = event;
    }
    added->next_ = head;
    if (chain.compare_exchange_strong(head, added)) return added;
  }
}

void RetryWatch::note_failure(EventRecord& event, std::uint64_t bytes) {
  // Enough for a garbage collection or a cache flush between the failure and the retry.
  constexpr std::uint32_t kMostSuccesses = 100'000;
  auto* pending = std::ranges::find(pending_, &event, &Pending::event);
  if (pending == pending_.end()) {
    pending = &pending_[oldest_++ % pending_.size()];
    *pending = {};
    pending->event = &event;
  }
  pending->bytes = bytes;
  pending->open = true;
  ++pending->failures;
  successes_left_ = kMostSuccesses;
}

bool RetryWatch::resembles_failure(Space space, std::uint64_t bytes) const {
  return std::ranges::any_of(pending_,
                             [&](auto& pending) { return pending.resembles(space, bytes); });
}

void RetryWatch::note_success(Space space, SiteId site, std::uint64_t bytes) {
  bool any_open = false;
  for (Pending& pending : pending_) {
    if (!pending.open) continue;
    const bool same_stack = site == pending.event->key.site && site >= kFirstStackSite;
    if (same_stack || pending.resembles(space, bytes)) pending.credit(site);
    pending.open = !same_stack;
    any_open |= pending.open;
  }
  MEMWATCH_ASSERT(is_active());
  successes_left_ = any_open ? successes_left_ - 1 : 0;
}

bool RetryWatch::Pending::resembles(Space space, std::uint64_t success_bytes) const {
  // A retry may ask for less, but the error message that the same function builds is no retry.
  return open && space == event->key.retry_space() && success_bytes >= bytes / 16 &&
         success_bytes / 2 <= bytes;
}

void RetryWatch::Pending::credit(SiteId site) {
  // The first place is kept for the failing stack itself.
  for (std::size_t index = site == event->key.site ? 0 : 1; index < followed.size(); ++index) {
    EventRecord::Follower& follower = event->followers[index];
    // The exchange only picks the site that gets this place; it publishes nothing.
    SiteId holder = kNoSite;
    if (!follower.site.compare_exchange_strong(holder, site) && holder != site) continue;
    follower.failures_followed.add(failures - followed[index]);
    followed[index] = failures;
    return;
  }
}

}  // namespace memwatch::record
