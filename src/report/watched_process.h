// What the watcher knows of one process beside its ledger.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "report/diagnosis.h"
#include "report/ledger_file.h"
#include "report/snapshot.h"

namespace memwatch::report {

// Taken while the failing thread waits, since unwinding frees the very blocks that caused it.
struct Evidence {
  std::uint32_t snapshots_taken = 0;
  std::chrono::steady_clock::time_point taken_at;
  SystemFacts system;
  Snapshot holders;                // Sites of the failed space that hold something, heaviest first.
  std::optional<Verdict> printed;  // The verdict that the log already has.
};

struct WatchedProcess {
  int pid = 0;  // As the watcher sees it.
  std::shared_ptr<LedgerFile> ledger;
  End end;
  bool exit_was_seen = false;  // By the hooks, and not only by the kernel.
  std::uint64_t peak_rss_bytes = 0;
  std::map<EventId, Evidence> evidence;

  // Reads /proc and keeps the holders among `now`, for an event that has just happened.
  Evidence& gather_evidence(const EventTotal& event, const Snapshot& now);

  [[nodiscard]] Diagnosis diagnosis_of(const EventTotal& event) const;
};

}  // namespace memwatch::report
