#pragma once

#include <string>

#include "base/options.h"
#include "model/report.h"

namespace memwatch::report {

// A table for the host's memory and one for the GPU's. Empty for a run with no marks.
std::string phase_tables(const Report& report, const Options& options);

}  // namespace memwatch::report
