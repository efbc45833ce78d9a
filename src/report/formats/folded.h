#pragma once

#include <string>

#include "report/model.h"

namespace memwatch::report {

// Lines of "space;process;outermost;...;innermost bytes_at_peak", as flamegraph.pl reads them.
std::string folded_text(const Report& report);

}  // namespace memwatch::report
