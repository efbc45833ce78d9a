#include "record/events.h"

#include <algorithm>

#include "record/limit.h"
#include "record/process.h"
#include "record/sites.h"

namespace memwatch::record {
namespace {

using namespace ledger;

// The C++ runtime repeats the call that the operator new hook has just reported.
constexpr std::size_t kRepeatDepth = 2;
// Until operator new has reported a failure, its hook on the stack is only forwarding, as to a
// program's own operator, and marks no repeat. Relaxed: a repeat is in the thread that set it.
constinit std::atomic<bool> operator_new_has_failed{false};

bool is_repeat(ThreadState& state, Call call) {
  if (!operator_new_has_failed.load(std::memory_order_relaxed)) return false;
  const unwind::Walk walk = state.walker.walk(inherited.code, call.frame, kRepeatDepth);
  return std::ranges::any_of(walk.stack, [](Frame frame) {
    return frame.module() != kNoModule && inherited.code.modules.get(frame.module()).is_memwatch;
  });
}

// Null when there is nothing more to do.
EventTable::Entry* count_event(const Event& event) {
  const Lease state(Lease::Use::kAllocate);
  if (process.epoch.load() == 0) return nullptr;
  const bool failed = event.error.code != 0;
  EventTable::Entry* entry = nullptr;
  if (state) {
    if (failed && event.space == Space::kHeap && is_repeat(*state, event.call)) return nullptr;
    const SiteId site = exact_site(*state, event.call.frame, event.space, Need::kUrgent);
    EventKey key{site, event.space,  event.request.is_negative(), event.error.code,
                 {},   event.purpose};
    TextWriter(key.call) << event.call.name;
    entry = process.tables->events.count(process.context, state->records, key, event.error,
                                         event.request);
    // PyTorch's hooks say how an attempt ended.
    if (entry != nullptr && failed && event.purpose != Purpose::kCacheAttempt) {
      state->retries.note_failure(entry->record(), event.request.bytes());
    }
    state->tally.flush(process.context);
  }
  if (entry == nullptr && failed) process.context.header->lost_failures.add(1);
  return entry;
}

void explain_if_due(const Event& event, EventTable::Entry* entry) {
  Header& header = *process.context.header;
  EventRecord& record = entry->record();
  const bool failed = event.error.code != 0;
  if (!failed && record.snapshots_wanted.get() != 0) return;
  if (!entry->claim_snapshot(event.request.bytes(), header.gauges[index_of(event.space)].live(),
                             sys::monotonic_time())) {
    return;
  }

  record.facts.memwatch_bytes.set(sys::mapped_bytes() + sizeof inherited);
  const LimitUsage usage = was_refused(event.space) ? limit_usage_in(event.space) : LimitUsage{};
  record.facts.limit_bytes.set(usage.limit_bytes);
  record.facts.limited_bytes.set(usage.used_bytes);
  if (event.find_facts != nullptr) event.find_facts(record.facts);
  if (event.find_device_facts != nullptr) event.find_device_facts(event.space, record.facts.device);
  const bool first = record.snapshots_wanted.add(1) == 1;
  if (!inherited.membership.ask_watcher(header) && first &&
      event.purpose != Purpose::kCacheAttempt) {
    run::print_fallback_event(fallback_context(), record);
  }
}

}  // namespace

EventRecord* record_event(const Event& event) {
  const sys::ErrnoKept errno_kept;
  EventTable::Entry* entry = count_event(event);
  if (entry == nullptr) return nullptr;
  explain_if_due(event, entry);
  return &entry->record();
}

void record_failure(Call call, Space space, const Request& request, const Error& error,
                    FactFinder find_facts) {
  if (std::string_view(call.name).starts_with("operator new")) operator_new_has_failed.store(true);
  record_event({call, space, request, error, find_facts});
}

}  // namespace memwatch::record
