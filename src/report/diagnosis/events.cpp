#include "report/diagnosis/events.h"

#include <algorithm>

namespace memwatch::report {

using ledger::kSpaceCount;

std::vector<EventTotal> read_events(const LedgerView& view) {
  std::vector<EventTotal> events;
  view.for_each<ledger::EventRecord>([&](const ledger::EventRecord& record, auto /*tail*/) {
    const ledger::InsideFacts& facts = record.facts;
    EventTotal event{
        .id = view.offset_of(&record),
        .site = record.key.site,
        .space = record.key.space,
        .call = std::string(field_text(record.key.call)),
        .error_code = record.key.error,
        .error = std::string(field_text(record.error_name)),
        .error_text = std::string(field_text(record.error_text)),
        .request = record.request(),
        .count = record.count.get(),
        .order = record.order.get(),
        .snapshots_wanted = record.snapshots_wanted.get(),
        .inside = {facts.memwatch_bytes.get(), facts.malloc_bytes.get(),
                   facts.device_free_bytes.get(), facts.device_total_bytes.get()},
        .followers = {},
    };
    if (event.count == 0 || index_of(event.space) >= kSpaceCount) return;
    for (const auto& follower : record.followers) {
      const std::uint64_t followed = follower.failures_followed.get();
      if (followed != 0) event.followers.emplace_back(follower.site.load(), followed);
    }
    events.push_back(std::move(event));
  });
  std::ranges::sort(events, {}, &EventTotal::order);
  return events;
}

}  // namespace memwatch::report
