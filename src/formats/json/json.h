// The report as JSON: the only format that memwatch stores.
#pragma once

#include <string>

#include "model/report.h"

namespace memwatch::report {

inline constexpr int kSchemaVersion = 1;

std::string json_text(const Report& report);

// Throws an exception whose message says what is wrong with the text.
Report read_report(std::string_view text);

}  // namespace memwatch::report
