// The whole run's report.
#pragma once

#include <span>

#include "ledger/layout.h"
#include "report/model.h"
#include "report/pressure/alarm_builder.h"
#include "report/symbols/symbolizer.h"
#include "report/watched_process.h"

namespace memwatch::report {

struct RunState {
  RunFacts facts;
  const ledger::Gauges& gauges;
  std::vector<const WatchedProcess*> processes;  // At least one, in order of their start.
  std::span<const PendingAlarm> alarms;
};

Report build_report(const RunState& run, Symbolizer& symbolizer);

}  // namespace memwatch::report
