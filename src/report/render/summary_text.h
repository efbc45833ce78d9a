// The summary of a run, as text.
#pragma once

#include <string>

#include "base/options.h"
#include "report/model.h"

namespace memwatch::report {

std::string summary_text(const Report& report, const Options& options);

// False for a clean run that stayed below MEMWATCH_MIN_PEAK.
bool deserves_summary(const Report& report, const Options& options);

}  // namespace memwatch::report
