#include "model/devices.h"

#include <algorithm>

#include "config.h"
#include "ledger/device_record.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

// As nvidia-smi and NVML write it, without their prefix.
std::string uuid_text(const ledger::DeviceUuid& uuid) {
  if (uuid == ledger::DeviceUuid{}) return {};
  std::string text;
  for (const std::uint8_t byte : uuid) text += fmt::format("{:02x}", byte);
  for (const std::size_t place : {8, 13, 18, 23}) text.insert(place, 1, '-');
  return text;
}

std::optional<Cache> read_cache(const ledger::CacheCounts& counts) {
  const Cache cache{counts.reports.get() != 0,        counts.allocated_bytes.get(),
                    counts.reserved_bytes.get(),      counts.small_reserved_bytes.get(),
                    counts.peak_reserved_bytes.get(), counts.retries.get(),
                    counts.out_of_memory.get()};
  if (!cache.sees_tensors && cache.peak_reserved_bytes == 0 && cache.out_of_memory == 0) return {};
  return cache;
}

}  // namespace

const Device* Devices::find(Space space) const {
  const auto found = std::ranges::find(used, space, &Device::space);
  return found == used.end() ? nullptr : &*found;
}

Devices read_devices(const LedgerView& view) {
  Devices devices;
  devices.watched = view.header().watches_cuda != 0;
  devices.built_in = MEMWATCH_HAS_CUDA != 0;
  std::map<Space, Device> by_space;
  view.for_each<ledger::DeviceRecord>([&](const ledger::DeviceRecord& record, auto /*tail*/) {
    const Space space = record.space;
    if (!is_device(space) || by_space[space].cache) return;
    by_space[space] = {space, std::string(field_text(record.name)), uuid_text(record.uuid),
                       record.total_bytes, read_cache(record.cache)};
    if (record.used_graph_memory.get() != 0) {
      devices.notes.emplace_back(
          "memory that CUDA graphs allocate for themselves is in no total, only in a diagnosis");
    }
  });
  for (auto& [space, device] : by_space) {
    if (device.total_bytes != 0) devices.total_bytes[space] = device.total_bytes;
    if (device.cache && device.cache->peak_reserved_bytes != 0 && !device.cache->sees_tensors) {
      devices.notes.emplace_back(
          "this PyTorch does not report its tensors, so its figures are at segment level: each "
          "segment is under the line that grew the cache");
    }
    devices.used.push_back(std::move(device));
  }
  return devices;
}

}  // namespace memwatch::report
