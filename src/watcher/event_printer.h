// Failures and large allocations, printed as they happen.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "builders/watched_process.h"
#include "output/outputs.h"
#include "watcher/symbol_worker.h"

namespace memwatch::watcher {

class EventPrinter {
 public:
  EventPrinter(Outputs& outputs, const SymbolWorker& symbols)
      : outputs_(outputs), symbols_(symbols) {}

  // Gathers evidence for the process's new events, and prints those that are due.
  // Returns whether it printed a failure.
  bool explain_new_events(report::WatchedProcess& process);

 private:
  void print_failure(report::WatchedProcess& process, const report::EventTotal& event);
  void print_large_allocation(const report::WatchedProcess& process,
                              const report::EventTotal& event);

  Outputs& outputs_;
  const SymbolWorker& symbols_;
  std::uint64_t failures_printed_ = 0;
  std::uint64_t repeats_found_ = 0;
  std::uint64_t large_printed_ = 0;
};

// The diagnosis of the last unresolved failure, unless the log already has it.
std::string overdue_diagnosis(std::span<const report::WatchedProcess* const> processes,
                              report::Symbolizer& symbolizer, const Options& options);

}  // namespace memwatch::watcher
