// Findings as lines of at most 100 columns, for a log.
#pragma once

#include <string>

#include "findings/findings.h"

namespace memwatch::report {

std::string text_of(const Finding& finding);

std::string summary_text(const Report& report, const Options& options);

// A finished report: what the run printed as it went, then the summary and the gate's result.
std::string whole_text(const Report& report, const Options& options);

}  // namespace memwatch::report
