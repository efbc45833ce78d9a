// The summary's totals for each space.
#pragma once

#include <string>
#include <vector>

#include "model/report.h"

namespace memwatch::report {

std::string usage_lines(const Report& report);

std::vector<Space> spaces_with_site_tables(const Report& report);

}  // namespace memwatch::report
