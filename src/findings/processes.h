// The summary's lines about processes.
#pragma once

#include <string>

#include "model/report.h"

namespace memwatch::report {

// Killed and heavy processes by themselves, and the rest by program. Empty for a run of one.
std::string process_lines(const Report& report);

// Where the largest process's resident memory was. Empty when that is little.
std::string resident_lines(const Report& report);

}  // namespace memwatch::report
