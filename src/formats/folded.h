#pragma once

#include <string>

#include "model/report.h"

namespace memwatch::report {

// Lines of "space;process;outermost;...;innermost bytes_at_peak", as flamegraph.pl reads them.
std::string folded_text(const Report& report);

}  // namespace memwatch::report
