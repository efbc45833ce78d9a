// The whole run's report.
#pragma once

#include <span>

#include "builders/alarm_builder.h"
#include "builders/watched_process.h"
#include "ledger/layout.h"
#include "model/report.h"
#include "symbols/symbolizer.h"

namespace memwatch::report {

struct RunState {
  RunFacts facts;
  const ledger::RunGauges& gauges;
  std::vector<const WatchedProcess*> processes;  // At least one, in order of their start.
  std::span<const PendingAlarm> alarms;
  bool ran_out_of_descriptors = false;  // The watcher did, so some processes could not join.
};

// Sums over the run; peaks are those of one moment. It needs no symbols.
Memory run_memory(const RunState& run);

// "ldconfig (2 times), go", cut short if there are many.
std::string unwatched_names(const RunFacts& facts);

Report build_report(const RunState& run, Symbolizer& symbolizer);

}  // namespace memwatch::report
