// Which runs MEMWATCH_MIN_PEAK keeps quiet.
#pragma once

#include <algorithm>

#include "base/options.h"
#include "model/report.h"

namespace memwatch::report {

// Whether, so far, nothing has gone wrong and the peak is below MEMWATCH_MIN_PEAK.
inline bool is_minor(const Report& report, const Options& options) {
  const bool is_clean =
      (report.end.is_success() || report.end.kind == End::kRunning) && report.alarms.empty() &&
      std::ranges::all_of(report.processes,
                          [](const Process& process) { return process.failures.empty(); });
  return is_clean && highest_peak(report.memory) < options.min_peak;
}

}  // namespace memwatch::report
