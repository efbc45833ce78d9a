#include "snapshot/events.h"

#include <algorithm>

namespace memwatch::report {
namespace {

void read_device_facts(EventTotal& event, const ledger::DeviceFacts& facts,
                       const Devices& devices) {
  DeviceState& state = event.device.emplace();
  if (const Device* device = devices.find(event.space)) {
    state.name = device->name;
    event.device_uuid = device->uuid;
    state.total_bytes = device->total_bytes;
  }
  if (facts.knows_free_bytes.get() != 0) state.free_bytes = facts.free_bytes.get();
  state.pool_idle_bytes = facts.pool_idle_bytes.get();
  state.graph_bytes = facts.graph_bytes.get();
  state.cache_reserved_bytes = facts.cache_reserved_bytes.get();
  state.cache_allocated_bytes =
      std::min(facts.cache_allocated_bytes.get(), state.cache_reserved_bytes);
  for (const auto& pin : facts.pins) {
    if (pin.idle_bytes.get() == 0) continue;
    event.pins.push_back(
        {pin.site.get(), pin.blocks.get(), pin.block_bytes.get(), pin.idle_bytes.get()});
  }
}

}  // namespace

std::vector<EventTotal> read_events(const LedgerView& view) {
  std::vector<EventTotal> events;
  std::optional<Devices> devices;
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
        .quiet = record.key.purpose == ledger::Purpose::kCacheAttempt,
        .inside = {facts.memwatch_bytes.get(), facts.malloc_bytes.get(), facts.limit_bytes.get(),
                   facts.limited_bytes.get()},
        .followers = {},
        .purpose = record.key.purpose,
        .recovered = record.recovered.get(),
        .device = {},
        .device_uuid = {},
        .pins = {},
    };
    if (event.count == 0 || index_of(event.space) >= kSpaceCount) return;
    for (const auto& follower : record.followers) {
      const std::uint64_t followed = follower.failures_followed.get();
      if (followed != 0) event.followers.emplace_back(follower.site.load(), followed);
    }
    if (is_device(event.space) && event.error_code == ledger::kCudaOutOfMemory) {
      if (!devices) devices = read_devices(view);
      read_device_facts(event, facts.device, *devices);
    }
    events.push_back(std::move(event));
  });
  std::ranges::sort(events, {}, &EventTotal::order);
  return events;
}

}  // namespace memwatch::report
