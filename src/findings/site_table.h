// The summary's table of call sites.
#pragma once

#include <string>

#include "base/options.h"
#include "model/report.h"

namespace memwatch::report {

// Empty when the space has no sites, or `most_rows` is 0.
std::string site_table_text(const Report& report, Space space, std::size_t most_rows,
                            std::uint64_t min_bytes);

}  // namespace memwatch::report
