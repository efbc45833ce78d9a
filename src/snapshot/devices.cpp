#include "config.h"
#include "ledger/device_record.h"
#include "model/text.h"
#include "snapshot/snapshot.h"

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
  });
  for (auto& [space, device] : by_space) devices.used.push_back(std::move(device));
  return devices;
}

std::vector<std::string> device_notes(const LedgerView& view) {
  std::vector<std::string> notes;
  view.for_each<ledger::DeviceRecord>([&](const ledger::DeviceRecord& record, auto /*tail*/) {
    if (record.used_graph_memory.get() != 0) {
      notes.emplace_back(
          "memory that CUDA graphs allocate for themselves is in no total, only in a diagnosis");
    }
    if (record.cache.peak_reserved_bytes.get() != 0 && record.cache.reports.get() == 0) {
      notes.emplace_back(
          "this PyTorch does not report its tensors, so its figures are at segment level: each "
          "segment is under the line that grew the cache");
    }
  });
  return notes;
}

}  // namespace memwatch::report
