#pragma once

#include <string>

#include "base/options.h"
#include "model/report.h"

namespace memwatch::report {

// The JSON that the page's scripts draw. It is private to them: stacks are lists of frame numbers,
// and names and rows are worked out here, by the code that the text report uses.
std::string page_data(const Report& report, const Options& options);

}  // namespace memwatch::report
