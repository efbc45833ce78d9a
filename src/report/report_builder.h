// The whole run's report.
#pragma once

#include <span>

#include "ledger/layout.h"
#include "report/model.h"
#include "report/symbols/symbolizer.h"
#include "report/watched_process.h"

namespace memwatch::report {

// `processes` starts with the root's first program.
Report build_report(const RunFacts& facts, const ledger::Gauges& run_gauges,
                    std::span<const WatchedProcess* const> processes, Symbolizer& symbolizer);

}  // namespace memwatch::report
