// The summary of a run, as text.
#pragma once

#include <string>

#include "base/options.h"
#include "model/report.h"

namespace memwatch::report {

// The two parts of the headline: "train --epochs 2" and "exit 0 after 41.2 s, peak RSS 1.41 GiB".
std::string command_text(const Report& report);
std::string outcome_text(const Report& report);

std::string summary_text(const Report& report, const Options& options);

// False for a clean run that stayed below MEMWATCH_MIN_PEAK.
bool deserves_summary(const Report& report, const Options& options);

}  // namespace memwatch::report
