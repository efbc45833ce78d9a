#include "formats/json/json_parts.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

Json device_json(const DeviceState& device) {
  Json out = {{"name", device.name}, {"total_bytes", device.total_bytes}};
  if (device.free_bytes) {
    out.update({{"free_bytes", *device.free_bytes},
                {"tracked_bytes", device.tracked_bytes},
                {"pool_idle_bytes", device.pool_idle_bytes},
                {"graph_bytes", device.graph_bytes},
                {"untracked_bytes", device.untracked_bytes}});
  }
  if (device.others_bytes) out["other_processes_bytes"] = *device.others_bytes;
  for (const DeviceUser& user : device.others) {
    out["other_processes"].push_back({{"pid", user.pid}, {"bytes", user.bytes}});
  }
  if (device.cache_reserved_bytes != 0) {
    out["torch_allocated_bytes"] = device.cache_allocated_bytes;
    out["torch_reserved_bytes"] = device.cache_reserved_bytes;
  }
  return out;
}

}  // namespace

Json to_json(const Event& event) {
  const ledger::Request& request = event.request;
  Json out = {
      {"call", event.call}, {"space", to_text(event.space)}, {"requested_bytes", request.bytes()}};
  if (request.count != 1) {
    out["elements"] = request.count;
    out["element_bytes"] = request.size;
  }
  if (request.alignment != 0) out["alignment"] = request.alignment;
  out["count"] = event.count;
  out["frames"] = to_json(event.frames);
  return out;
}

Json to_json(const Failure& failure) {
  Json out = to_json(static_cast<const Event&>(failure));
  out.update({{"error", failure.error},
              {"error_code", failure.error_code},
              {"error_text", failure.error_text},
              {"verdict", name_of(failure.diagnosis.verdict)},
              {"out_of_memory", failure.diagnosis.out_of_memory},
              {"cause", failure.diagnosis.cause},
              {"next", failure.diagnosis.next},
              {"retries", failure.retries},
              {"outcome", name_of(failure.outcome)},
              {"rss_bytes", failure.rss_bytes},
              {"memory", to_json(failure.memory)},
              {"holders", to_json(failure.holders)}});
  if (failure.device) out["device"] = device_json(*failure.device);
  for (const Pin& pin : failure.pins) {
    out["pins"].push_back({{"idle_bytes", pin.idle_bytes},
                           {"blocks", pin.blocks},
                           {"live_bytes", pin.block_bytes},
                           {"frames", to_json(pin.frames)}});
  }
  return out;
}

Json to_json(const Devices& devices) {
  Json out = {
      {"watched", devices.watched}, {"built_in", devices.built_in}, {"devices", Json::array()}};
  for (const Device& device : devices.used) {
    Json entry = {{"space", to_text(device.space)},
                  {"name", device.name},
                  {"uuid", device.uuid},
                  {"total_bytes", device.total_bytes}};
    if (const auto& cache = device.cache) {
      entry["torch"] = {{"sees_tensors", cache->sees_tensors},
                        {"allocated_bytes", cache->allocated_bytes},
                        {"reserved_bytes", cache->reserved_bytes},
                        {"small_reserved_bytes", cache->small_reserved_bytes},
                        {"large_reserved_bytes", cache->large_reserved_bytes()},
                        {"peak_reserved_bytes", cache->peak_reserved_bytes},
                        {"retries", cache->retries},
                        {"out_of_memory", cache->out_of_memory}};
    }
    out["devices"].push_back(entry);
  }
  return out;
}

}  // namespace memwatch::report
