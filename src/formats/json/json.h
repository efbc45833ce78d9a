// The report as JSON, the only format that memwatch stores, and comparisons as JSON.
#pragma once

#include <string>

#include "compare/diff.h"
#include "compare/job.h"
#include "model/report.h"

namespace memwatch::report {

std::string json_text(const Report& report);
std::string json_text(const Diff& diff);
std::string json_text(const Job& job);

// For passing frames between the watcher's processes. Reading throws if the text is not whole.
std::string json_text(const Stack& frames);
Stack read_stack(std::string_view text);

// Throws std::invalid_argument with what is wrong with the text, in words about "it".
Report read_report(std::string_view text);

// Reads a saved report; "-" is standard input. Throws std::runtime_error with a printable message
// that names the file and the cause.
Report load_report(const std::string& path);

}  // namespace memwatch::report
