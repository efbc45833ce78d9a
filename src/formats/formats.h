// Every form in which a report can be written.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/options.h"
#include "model/report.h"

namespace memwatch::report {

struct Format {
  std::string_view name;
  std::string (*render)(const Report& report, const Options& options);
  bool is_binary = false;  // Not for a terminal.
};

std::span<const Format> format_table();

// Throws std::invalid_argument for a name that is not in the table.
const Format& format_named(std::string_view name);

}  // namespace memwatch::report
