// A ledger's failures and large allocations, as plain values.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ledger/event_record.h"
#include "model/facts.h"
#include "snapshot/snapshot.h"

namespace memwatch::report {

// The record's offset in its ledger.
using EventId = std::size_t;

struct PinTotal {
  SiteId site;
  std::uint64_t blocks;
  std::uint64_t block_bytes;
  std::uint64_t idle_bytes;
};

struct EventTotal {
  EventId id = 0;
  SiteId site = ledger::kNoSite;
  Space space{};
  std::string call;
  int error_code = 0;
  std::string error;
  std::string error_text;
  ledger::Request request;
  std::uint64_t count = 0;
  std::uint64_t order = 0;
  std::uint32_t snapshots_wanted = 0;
  bool quiet = false;  // Likely to be retried, so not printed as it happens.
  InProcessFigures inside;
  std::vector<std::pair<SiteId, std::uint64_t>> followers;
  ledger::Purpose purpose{};
  std::uint64_t recovered = 0;        // Retries that PyTorch is known to have made.
  std::optional<DeviceState> device;  // As the process saw it, for a shortage on one.
  std::string device_uuid;
  std::vector<PinTotal> pins;
};

// In the order of their latest occurrence.
std::vector<EventTotal> read_events(const LedgerView& view);

}  // namespace memwatch::report
