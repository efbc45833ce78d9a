#pragma once

#include <string>

#include "base/options.h"
#include "model/report.h"

namespace memwatch::report {

// One file that loads nothing. Where scripts are forbidden it shows the text report.
std::string html_text(const Report& report, const Options& options);

// The JSON that its scripts draw. It is private to them: stacks are lists of frame numbers,
// and names and rows are worked out here, by the code that the text report uses.
std::string html_data(const Report& report, const Options& options);

// report.html with its style and scripts inlined. Defined in a file that `embed` writes.
std::string_view html_template();

}  // namespace memwatch::report
