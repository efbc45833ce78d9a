#pragma once

#include <string>

namespace memwatch::report {

// With U+FFFD for what is not UTF-8, as in the JSON report. Names of files may be any bytes.
std::string valid_utf8(const std::string& text);

}  // namespace memwatch::report
