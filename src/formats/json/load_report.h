#pragma once

#include <string>

#include "model/report.h"

namespace memwatch::report {

// Reads a saved report; "-" is standard input. Throws std::runtime_error with a printable message
// that names the file and the cause.
Report load_report(const std::string& path);

}  // namespace memwatch::report
