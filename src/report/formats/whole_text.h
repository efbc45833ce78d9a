// A finished report as text: what the run printed as it went, then the summary.
#pragma once

#include <string>
#include <vector>

#include "base/options.h"
#include "report/model.h"

namespace memwatch::report {

// One piece of text that starts with "memwatch:".
struct Finding {
  bool is_fault = false;  // As opposed to a warning, or a failure that the program got over.
  std::string text;
};

// Failures, kills and warnings, in the order of a log.
std::vector<Finding> findings_of(const Report& report, const Options& options);

// For a document, which is read from its top and not from its end.
std::vector<Finding> faults_first(std::vector<Finding> findings);

std::string whole_text(const Report& report, const Options& options);

}  // namespace memwatch::report
