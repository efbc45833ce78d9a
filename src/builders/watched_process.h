// What the watcher knows of one process beside its ledger.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

#include "builders/evidence.h"
#include "kernel/system_facts.h"
#include "model/report.h"
#include "snapshot/growth.h"
#include "snapshot/ledger_file.h"
#include "snapshot/residency.h"

namespace memwatch::report {

struct WatchedProcess {
  int pid = 0;  // As the watcher sees it.
  std::shared_ptr<LedgerFile> ledger;
  std::chrono::steady_clock::time_point started;
  std::optional<std::uint64_t> rank;
  End end;
  std::uint64_t peak_rss_bytes = 0;
  EvidenceLog evidence;

  Footprint footprint;  // At the latest sample.
  Residency residency;  // At the latest measurement.
  std::optional<ResidentParts> highest_resident;
  Growth growth;
  std::chrono::steady_clock::time_point measured_at;
  std::string cgroups;  // /proc/PID/cgroup at that moment.
  Devices devices;      // Likewise.

  // As the header had them at that measurement.
  std::int64_t charged_when_measured = 0;
  bool handed_back_when_measured = false;

  // What the library has taken from the allowance, for its tables and sites.
  [[nodiscard]] std::int64_t charged_bytes() const {
    const ledger::Header& header = ledger->header();
    return static_cast<std::int64_t>(std::uint64_t{0} + header.table_bytes.get() +
                                     header.site_bytes.get());
  }

  // Evidence is also kept of large allocations that succeeded.
  [[nodiscard]] bool has_failed() const {
    return std::ranges::any_of(evidence,
                               [](const auto& entry) { return entry.second.is_of_failure; });
  }

  // Its share of the machine's memory: shared pages are divided among those who map them. Until it
  // has been measured, files are left out, since every process maps much the same ones.
  [[nodiscard]] std::uint64_t share_bytes() const {
    if (residency.parts.rss_bytes == 0) return footprint.anonymous_bytes;
    return excess(residency.share_bytes + footprint.rss_bytes, residency.parts.rss_bytes);
  }

  // The program that it has become, if that has not joined the run.
  [[nodiscard]] std::string_view unwatched_program() const {
    return end.kind == End::kExec ? "" : field_text(ledger->header().next_program);
  }

  [[nodiscard]] std::string name() const {
    const std::string_view next = unwatched_program();
    return std::string(next.empty() ? field_text(ledger->header().name) : next);
  }

  // The counts now, with growing sites marked.
  [[nodiscard]] Snapshot snapshot(const LedgerView& view) const {
    Snapshot now = take_snapshot(view);
    growth.mark(now);
    return now;
  }
};

}  // namespace memwatch::report
