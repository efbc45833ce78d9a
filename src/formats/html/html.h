#pragma once

#include <string>

#include "base/options.h"
#include "model/report.h"

namespace memwatch::report {

// One page that loads nothing. Where scripts are forbidden it shows the text report.
std::string html_text(const Report& report, const Options& options);

}  // namespace memwatch::report
