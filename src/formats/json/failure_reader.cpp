// The inverse of failure_json.cpp.
#include <stdexcept>

#include "formats/json/json_parts.h"

namespace memwatch::report {
namespace {

Space read_space(const Json& json) {
  if (const auto space = space_named(json.at("space").get<std::string>())) return *space;
  throw std::invalid_argument("unknown space " + json.at("space").dump());
}

// For an enumeration that runs from zero to `last`.
template <class Enum>
Enum read_named(const Json& json, Enum last) {
  for (int value = 0; value <= static_cast<int>(last); ++value) {
    if (name_of(static_cast<Enum>(value)) == json.get<std::string>())
      return static_cast<Enum>(value);
  }
  throw std::invalid_argument("unknown name " + json.dump());
}

DeviceState read_device_state(const Json& json) {
  const auto bytes = [&](const char* key) { return json.value(key, std::uint64_t{0}); };
  DeviceState device;
  device.name = json.at("name");
  device.total_bytes = json.at("total_bytes");
  if (json.contains("free_bytes")) device.free_bytes = bytes("free_bytes");
  device.tracked_bytes = bytes("tracked_bytes");
  device.pool_idle_bytes = bytes("pool_idle_bytes");
  device.graph_bytes = bytes("graph_bytes");
  device.untracked_bytes = bytes("untracked_bytes");
  if (json.contains("other_processes_bytes")) device.others_bytes = bytes("other_processes_bytes");
  for (const Json& user : json.value("other_processes", Json::array())) {
    device.others.push_back({user.at("pid"), user.at("bytes")});
  }
  device.cache_allocated_bytes = bytes("torch_allocated_bytes");
  device.cache_reserved_bytes = bytes("torch_reserved_bytes");
  return device;
}

}  // namespace

Event read_event(const Json& json) {
  const ledger::Request request{
      json.at(json.contains("elements") ? "element_bytes" : "requested_bytes"),
      json.value("elements", std::uint64_t{1}), json.value("alignment", std::uint64_t{0})};
  return {json.at("call"), read_space(json), request, json.at("count"),
          read_stack(json.at("frames"))};
}

Failure read_failure(const Json& json) {
  Failure failure;
  static_cast<Event&>(failure) = read_event(json);
  failure.error = json.at("error");
  failure.error_code = json.at("error_code");
  failure.error_text = json.at("error_text");
  failure.diagnosis = {read_named(json.at("verdict"), Verdict::kUnknown), json.at("out_of_memory"),
                       json.at("cause"), json.at("next")};
  failure.retries = json.at("retries");
  failure.outcome = read_named(json.at("outcome"), Outcome::kRetried);
  failure.rss_bytes = json.at("rss_bytes");
  failure.memory = read_memory(json.at("memory"));
  for (const Json& holder : json.at("holders")) failure.holders.push_back(read_site(holder));
  if (json.contains("device")) failure.device = read_device_state(json.at("device"));
  for (const Json& pin : json.value("pins", Json::array())) {
    failure.pins.push_back({read_stack(pin.at("frames")), pin.at("blocks"), pin.at("live_bytes"),
                            pin.at("idle_bytes")});
  }
  return failure;
}

Devices read_devices(const Json& json) {
  Devices devices;
  devices.watched = json.at("watched");
  devices.built_in = json.at("built_in");
  for (const Json& entry : json.at("devices")) {
    Device& device = devices.used.emplace_back(
        Device{read_space(entry), entry.at("name"), entry.at("uuid"), entry.at("total_bytes"), {}});
    devices.total_bytes[device.space] = device.total_bytes;
    if (!entry.contains("torch")) continue;
    const Json& cache = entry.at("torch");
    device.cache = Cache{cache.at("sees_tensors"),        cache.at("allocated_bytes"),
                         cache.at("reserved_bytes"),      cache.at("small_reserved_bytes"),
                         cache.at("peak_reserved_bytes"), cache.at("retries"),
                         cache.at("out_of_memory")};
  }
  return devices;
}

}  // namespace memwatch::report
