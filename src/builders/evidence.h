// The state of things at each failure.
#pragma once

#include <chrono>
#include <map>
#include <optional>

#include "diagnosis/diagnosis.h"
#include "snapshot/events.h"

namespace memwatch::report {

// Taken while the failing thread waits, since unwinding frees the very blocks that caused it.
struct Evidence {
  bool is_of_failure = false;
  std::uint32_t snapshots_taken = 0;
  std::chrono::steady_clock::time_point taken_at;
  SystemFacts system;
  std::optional<DeviceUsers> device_users;
  Snapshot holders;  // Sites that competed with it and hold something, heaviest first.
  std::optional<Verdict> printed;  // The verdict that the log already has.
};

using EvidenceLog = std::map<EventId, Evidence>;

// Reads /proc and keeps the holders among `now`, for an event that has just happened.
void gather_evidence(EvidenceLog& log, int pid, const EventTotal& event, const Snapshot& now);

FailureFacts facts_of(const EventTotal& event, const EvidenceLog& log, const LedgerView& view);
Diagnosis diagnosis_of(const EventTotal& event, const EvidenceLog& log, const LedgerView& view);

}  // namespace memwatch::report
